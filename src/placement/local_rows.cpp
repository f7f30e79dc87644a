#include "placement/local_rows.h"

#include <algorithm>
#include <utility>

#include "native/native_likelihood.h"

namespace bayesgpu {
namespace {

constexpr size_t kHostValues = size_t{1} << 20;  // packed at one time
constexpr size_t kMinHostRows = 64;

class HostLikelihood : public Likelihood {
 public:
  // A `response` that is not empty takes the place of the data's.
  HostLikelihood(Data data, Workers& workers, Vector response = {})
      : data_(std::move(data)), workers_(workers), response_(std::move(response)) {
    if (!response_.empty()) data_.response = response_.data();
  }

  Shape shape() const override { return data_.model_shape(); }
  double resolution() const override { return kDoubleResolution; }
  void submit(const Evaluation& /*evaluation*/) override {}

  void await(Evaluation& evaluation) override {
    const size_t entries = std::max(kHostValues, kMinHostRows * data_.columns());
    for (size_t row = 0, count = 0; row < data_.rows; row += count) {
      count = data_.rows_within(row, entries);
      const auto slice = native::make_likelihood(data_.slice(row, count), workers_);
      slice->submit(evaluation);
      slice->await(evaluation);
    }
  }

 private:
  Data data_;
  Workers& workers_;
  Vector response_;
};

}  // namespace

LocalRows::LocalRows(Data data, Workers& workers)
    : Rows({data.model_shape(), data.rows, data.total_entries(), data.total_weight()}),
      data_(std::move(data)),
      workers_(workers) {}

std::unique_ptr<Likelihood> LocalRows::exact() {
  return std::make_unique<HostLikelihood>(data_, workers_);
}

std::unique_ptr<Likelihood> LocalRows::squared_distance(double level) {
  Data plain = data_;
  plain.family = {"gaussian", "identity"};
  plain.response_fields.clear();
  plain.owners = nullptr;
  size_t last = 0;
  for (size_t row = 0; row < data_.rows; ++row) last = std::max(last, data_.user_row(row));
  return std::make_unique<HostLikelihood>(std::move(plain), workers_, Vector(last + 1, level));
}

}  // namespace bayesgpu
