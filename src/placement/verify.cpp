#include "placement/verify.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "native/native_likelihood.h"
#include "placement/test_rows.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr size_t kMaxTestSide = 200;  // of a whole curvature
constexpr size_t kTestPoints = 4;

void compare(const std::string& name, const char* quantity, const Vector& device,
             const Vector& host, double tolerance) {
  double magnitude = 0;
  for (const double x : host) magnitude = std::max(magnitude, std::abs(x));
  for (size_t i = 0; i < host.size(); ++i) {
    if (std::abs(device[i] - host[i]) <= tolerance * magnitude) continue;
    std::ostringstream message;
    message.precision(12);
    message << name << " failed its self-test: it gave a " << quantity << " of " << device[i]
            << " where the host gave " << host[i];
    throw DeviceError(message.str());
  }
}

void compare_on(const TestRows& rows, const opencl::Target& target, Workers& workers) {
  Timeline untraced;
  const auto device = opencl::make_likelihood(rows.view(), target, workers, untraced);
  const auto host = native::make_likelihood(rows.view(), workers);
  const double tolerance = 1000 * device->resolution();

  Evaluation probe(Want::kValue, rows.points(1, 1));
  host->evaluate(probe);
  const double sign = std::isfinite(probe.values[0]) ? 1 : -1;
  const std::string& name = target.device.name;
  const bool narrow = rows.view().shape().coefficients() <= kMaxTestSide;
  for (const Want want :
       {Want::kValue, Want::kGradient, narrow ? Want::kCurvature : Want::kDiagonal}) {
    Evaluation ours(want, rows.points(kTestPoints, sign));
    const Data& view = rows.view();
    ours.by_column = want == Want::kGradient && view.sparse &&
                     (view.family.predictors == 1 || view.family.composition);
    Evaluation theirs = ours;
    host->evaluate(ours);
    device->evaluate(theirs);
    compare(name, "log likelihood", theirs.values, ours.values, tolerance);
    // A composite family's derivatives may be differences.
    const double rough = view.family.composition ? 30 * std::sqrt(device->resolution()) : tolerance;
    compare(name, "gradient", theirs.gradients.values(), ours.gradients.values(), rough);
    compare(name, "level's log likelihood", theirs.column_values.values(),
            ours.column_values.values(), tolerance);
    compare(name, "curvature", theirs.curvature.values(), ours.curvature.values(), rough);
  }
}

}  // namespace

void self_test(const Data& data, const opencl::Target& target, Workers& workers) {
  opencl::test_program_once(data, target, [&] {
    for (const bool plain : {true, false}) compare_on(TestRows(data, plain), target, workers);
  });
}

double rounding_noise(Likelihood& likelihood, Rows& rows, Evaluation question) {
  Evaluation ours(Want::kValue, question.points);
  likelihood.evaluate(question);
  rows.exact()->evaluate(ours);
  return error_spread(question.values, ours.values);
}

double error_spread(const Vector& given, const Vector& wanted) {
  Vector errors;
  for (size_t p = 0; p < wanted.size(); ++p) {
    if (std::isfinite(wanted[p])) errors.push_back(given[p] - wanted[p]);
  }
  const auto count = static_cast<double>(errors.size());
  const double mean = std::accumulate(errors.begin(), errors.end(), 0.0) / count;
  double squares = 0;
  for (const double error : errors) squares += (error - mean) * (error - mean);
  return std::sqrt(squares / std::max(count - 1, 1.0));
}

}  // namespace bayesgpu
