#include "run/verify.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "native/native_likelihood.h"
#include "support/errors.h"
#include "support/random.h"

namespace bayesgpu {
namespace {

constexpr size_t kTestRows = 500;
constexpr size_t kTestPoints = 4;
constexpr size_t kHostValues = size_t{1} << 20;  // packed on the host at one time

void compare(const char* quantity, const Vector& device, const Vector& host, double tolerance) {
  double magnitude = 0;
  for (const double x : host) magnitude = std::max(magnitude, std::abs(x));
  for (size_t i = 0; i < host.size(); ++i) {
    if (std::abs(device[i] - host[i]) <= tolerance * magnitude) continue;
    std::ostringstream message;
    message.precision(12);
    message << "the device failed its self-test: it gave a " << quantity << " of " << device[i]
            << " where the host gave " << host[i];
    throw DeviceError(message.str());
  }
}

}  // namespace

void HostLikelihood::await(Evaluation& evaluation) {
  const size_t step = ceil_div(kHostValues, data_.fields());
  for (size_t row = 0; row < data_.rows; row += step) {
    const auto shard = native::make_likelihood(data_.slice(row, step), workers_);
    shard->submit(evaluation);
    shard->await(evaluation);
  }
}

void self_test(const Data& data, const opencl::Target& target, Workers& workers) {
  const Data rows = data.slice(0, kTestRows);
  Timeline untraced;
  const auto device = opencl::make_likelihood(rows, target, workers, untraced);
  const auto host = native::make_likelihood(rows, workers);
  const size_t dimension = host->shape().size();
  const double tolerance = 1000 * device->resolution();

  for (const Want want : {Want::kGradient, Want::kCurvature}) {
    Evaluation ours(want, dimension, want == Want::kGradient ? kTestPoints : 1);
    for (uint32_t p = 0; p < ours.count(); ++p) {
      for (size_t j = 0; j < dimension; ++j) {
        ours.points(j, p) =
            Random{0, 0, p}.normal(Purpose::kPilot, j) / std::sqrt(static_cast<double>(dimension));
      }
    }
    Evaluation theirs = ours;
    host->evaluate(ours);
    device->evaluate(theirs);
    compare("log likelihood", theirs.values, ours.values, tolerance);
    compare("gradient", theirs.gradients.values(), ours.gradients.values(), tolerance);
    compare("curvature", theirs.curvature.values(), ours.curvature.values(), tolerance);
  }
}

double rounding_noise(Likelihood& likelihood, const Data& data, const Matrix& points,
                      Workers& workers) {
  Evaluation theirs(Want::kValue, points);
  Evaluation ours = theirs;
  likelihood.evaluate(theirs);
  HostLikelihood(data, workers).evaluate(ours);

  Vector errors(points.columns());
  for (size_t p = 0; p < errors.size(); ++p) errors[p] = theirs.values[p] - ours.values[p];
  const auto count = static_cast<double>(errors.size());
  const double mean = std::accumulate(errors.begin(), errors.end(), 0.0) / count;
  double squares = 0;
  for (const double error : errors) squares += (error - mean) * (error - mean);
  return std::sqrt(squares / std::max(count - 1, 1.0));
}

}  // namespace bayesgpu
