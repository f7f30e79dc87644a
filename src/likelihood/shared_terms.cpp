#include "likelihood/shared_terms.h"

#include <algorithm>
#include <cmath>

#include "likelihood/scalar_families.h"

namespace bayesgpu {
namespace {

using SharedFunction = scalar::RowTerms (*)(scalar::Row);

SharedFunction shared_function(const Family& family) {
  if (family.composition) return nullptr;
#define MATCH(function) \
  if (family.name + "_shared" == #function) return scalar::function;
  BAYESGPU_SHARED_TERMS(MATCH)
#undef MATCH
  return nullptr;
}

class SharedTerms : public Likelihood {
 public:
  SharedTerms(const Data& data, SharedFunction function)
      : shape_{0, 1, data.family.auxiliaries}, function_(function), weight_(data.total_weight()) {}

  Shape shape() const override { return shape_; }
  double resolution() const override { return kDoubleResolution; }
  void submit(const Evaluation& /*evaluation*/) override {}

  void await(Evaluation& evaluation) override {
    const bool two = shape_.auxiliaries > 1;
    for (size_t p = 0; p < evaluation.count(); ++p) {
      const double* auxiliaries = evaluation.points.column(p);
      const scalar::RowTerms terms = function_({0, 0, auxiliaries[0], two ? auxiliaries[1] : 1});
      evaluation.values[p] += weight_ * terms.value;
      if (evaluation.want != Want::kGradient) continue;
      evaluation.gradients(0, p) += weight_ * terms.first_slope;
      if (two) evaluation.gradients(1, p) += weight_ * terms.second_slope;
    }
  }

 private:
  Shape shape_;
  SharedFunction function_;
  double weight_;
};

}  // namespace

bool Family::has_shared_terms() const { return shared_function(*this) != nullptr; }

std::unique_ptr<Likelihood> shared_terms(const Data& data) {
  const SharedFunction function = shared_function(data.family);
  if (function == nullptr) return nullptr;
  return std::make_unique<SharedTerms>(data, function);
}

Vector shared_values(const Data& data, const Draws& draws) {
  const SharedFunction function = shared_function(data.family);
  const Shape shape = data.shape();
  Vector values(draws.count);
  for (size_t d = 0; function != nullptr && shape.auxiliaries > 0 && d < draws.count; ++d) {
    const double second = shape.auxiliaries > 1 ? draws.of(shape.coefficients() + 1)[d] : 1;
    values[d] = function({0, 0, draws.of(shape.coefficients())[d], second}).value;
  }
  return values;
}

double rounded_auxiliary(double value, const Family& family) {
  constexpr int kBits = 21;  // a float has 24
  int exponent = 0;
  std::frexp(value, &exponent);
  const int shift = family.ordinal ? std::min(kBits, kBits + 3 - exponent) : kBits - exponent;
  return std::ldexp(std::rint(std::ldexp(value, shift)), -shift);
}

}  // namespace bayesgpu
