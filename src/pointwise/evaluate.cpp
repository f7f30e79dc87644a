#include "pointwise/evaluate.h"

#include <cmath>
#include <sstream>

#include "native/native_pointwise.h"
#include "opencl/opencl_pointwise.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr size_t kCheckedRows = 8;

// Far above rounding, which a predictor near 3e9 magnifies a billion times.
constexpr double kAgreement = 1e-4;

void check_device(Pointwise& device, Pointwise& host, Question question, const Data& rows,
                  size_t draws) {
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
    if (!std::isfinite(ours[i]) || std::abs(theirs[i] - ours[i]) <= kAgreement * magnitude)
      continue;
    std::ostringstream message;
    message << "the device gave " << theirs[i] << " where the host gave " << ours[i];
    throw DeviceError(message.str());
  }
}

}  // namespace

size_t PointwiseJob::answer_size(const Data& data) const {
  const bool by_group = question.reduction == Reduction::kPowerSums;
  return question.answer_size(data, draws.count) * (by_group ? group_sizes.size() : 1);
}

void evaluate(const PointwiseJob& job, const Data& data, Workers& workers, double* out) {
  std::unique_ptr<Pointwise> back_end = native::make_pointwise(data, job.draws, workers);
  if (job.device) {
    auto device = opencl::make_pointwise(data, job.draws, *job.device, workers);
    check_device(*device, *back_end, job.question, data.slice(0, kCheckedRows), job.draws.count);
    back_end = std::move(device);
  }
  size_t first = 0;
  for (const size_t size : job.group_sizes) {
    const Data group = data.slice(first, size);
    back_end->answer(job.question, group, out);
    out += job.question.answer_size(group, job.draws.count);
    first += size;
  }
}

}  // namespace bayesgpu
