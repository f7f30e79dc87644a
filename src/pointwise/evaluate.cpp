#include "pointwise/evaluate.h"

#include <cmath>
#include <numeric>
#include <sstream>

#include "likelihood/embedded.h"
#include "native/native_pointwise.h"
#include "opencl/opencl_pointwise.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr size_t kCheckedRows = 8;

// Far above rounding, which a predictor near 3e9 magnifies a billion times.
constexpr double kAgreement = 1e-4;
constexpr double kSingleAgreement = 1e-2;  // its rounding is bounded in sds, which may be large

// A single-precision device, with the host for the rows that it leaves.
class HostAssisted : public Pointwise {
 public:
  HostAssisted(std::unique_ptr<Pointwise> device, Pointwise& host, size_t draws)
      : device_(std::move(device)), host_(host), draws_(draws) {}

  void answer(const Question& question, const Data& data, double* out) override {
    device_->answer(question, data, out);
    const size_t width = question.width(data.family);
    const size_t figures = question.figures(draws_);
    const auto figures_of = [&](size_t s, size_t row) {
      return out + (s * data.rows + row) * figures;
    };
    std::vector<size_t> left;
    std::vector<size_t> user_rows;
    for (size_t row = 0; row < data.rows; ++row) {
      double sum = 0;
      for (size_t s = 0; s < width; ++s) {
        sum = std::accumulate(figures_of(s, row), figures_of(s, row) + figures, sum);
      }
      if (std::isfinite(sum)) continue;
      left.push_back(row);
      user_rows.push_back(data.user_row(row));
    }
    Data some = data;
    some.row_map = user_rows.data();
    some.first = 0;
    some.rows = left.size();
    Vector exact(question.answer_size(some, draws_));
    host_.answer(question, some, exact.data());
    for (size_t series = 0; series < width * left.size(); ++series) {
      std::copy_n(&exact[series * figures], figures,
                  figures_of(series / left.size(), left[series % left.size()]));
    }
  }

 private:
  std::unique_ptr<Pointwise> device_;
  Pointwise& host_;
  size_t draws_;
};

void check_device(Pointwise& device, Pointwise& host, Question question, const Data& rows,
                  size_t draws, double agreement) {
  // Rounding can change a random outcome, and a Pareto k where the draws hardly differ.
  if (question.quantity == Quantity::kOutcome) question.quantity = Quantity::kMean;
  const size_t step = question.reduction == Reduction::kLeaveOut ? question.figures(draws) : 1;
  Vector ours(question.answer_size(rows, draws));
  Vector theirs(ours.size());
  host.answer(question, rows, ours.data());
  device.answer(question, rows, theirs.data());
  double magnitude = 1e-8;
  for (size_t i = 0; i < ours.size(); i += step) {
    if (std::isfinite(ours[i])) magnitude = std::max(magnitude, std::abs(ours[i]));
  }
  for (size_t i = 0; i < ours.size(); i += step) {
    if (!std::isfinite(ours[i]) || std::abs(theirs[i] - ours[i]) <= agreement * magnitude) continue;
    std::ostringstream message;
    message << "the device gave " << theirs[i] << " where the host gave " << ours[i];
    throw DeviceError(message.str());
  }
}

// Empty if the back ends take the model's own draws.
Vector embedded_draws(const Data& data, const Draws& draws) {
  if (data.owners == nullptr) return {};
  const std::vector<size_t> sources = embedding(data);
  Vector values(sources.size() * draws.count);
  for (size_t j = 0; j < sources.size(); ++j) {
    if (sources[j] != kNoSource)
      std::copy_n(draws.of(sources[j]), draws.count, &values[j * draws.count]);
  }
  return values;
}

}  // namespace

size_t PointwiseJob::answer_size(const Data& data) const {
  const bool by_group = question.reduction == Reduction::kPowerSums;
  return question.answer_size(data, draws.count) * (by_group ? group_sizes.size() : 1);
}

void evaluate(const PointwiseJob& job, const Data& data, Workers& workers, double* out) {
  const Vector stored = embedded_draws(data, job.draws);
  const Draws draws{stored.empty() ? job.draws.values : stored.data(), job.draws.count};
  const auto host = native::make_pointwise(data, draws, workers);
  std::unique_ptr<Pointwise> device;
  if (job.device) {
    device = opencl::make_pointwise(data, draws, *job.device, workers);
    if (job.device->single) {
      device = std::make_unique<HostAssisted>(std::move(device), *host, job.draws.count);
    }
    check_device(*device, *host, job.question, data.slice(0, kCheckedRows), job.draws.count,
                 job.device->single ? kSingleAgreement : kAgreement);
  }
  Pointwise* back_end = device ? device.get() : host.get();
  size_t first = 0;
  for (const size_t size : job.group_sizes) {
    const Data group = data.slice(first, size);
    back_end->answer(job.question, group, out);
    out += job.question.answer_size(group, job.draws.count);
    first += size;
  }
}

}  // namespace bayesgpu
