#include "likelihood/shared_terms.h"

#include <utility>

#include "likelihood/scalar_families.h"
#include "likelihood/sum.h"

namespace bayesgpu {
namespace {

using SharedFunction = scalar::RowTerms (*)(scalar::Row);

SharedFunction shared_function(const Family& family) {
#define MATCH(function) \
  if (family.name + "_shared" == #function) return scalar::function;
  BAYESGPU_SHARED_TERMS(MATCH)
#undef MATCH
  return nullptr;
}

class SharedTerms : public Likelihood {
 public:
  SharedTerms(const Data& data, SharedFunction function)
      : shape_(data.shape()), function_(function), weight_(data.total_weight()) {}

  Shape shape() const override { return shape_; }
  double resolution() const override { return kDoubleResolution; }
  void submit(const Evaluation& /*evaluation*/) override {}
  void reweight(const Data& data) override { weight_ = data.total_weight(); }

  void await(Evaluation& evaluation) override {
    if (evaluation.wants_curvature()) return;
    const size_t first = shape_.coefficients();
    const bool two = shape_.auxiliaries > 1;
    for (size_t p = 0; p < evaluation.count(); ++p) {
      const double* auxiliaries = evaluation.points.column(p) + first;
      const scalar::RowTerms terms = function_({0, 0, auxiliaries[0], two ? auxiliaries[1] : 1});
      evaluation.values[p] += weight_ * terms.value;
      if (evaluation.want != Want::kGradient) continue;
      evaluation.gradients(first, p) += weight_ * terms.first_slope;
      if (two) evaluation.gradients(first + 1, p) += weight_ * terms.second_slope;
    }
  }

 private:
  Shape shape_;
  SharedFunction function_;
  double weight_;
};

}  // namespace

std::unique_ptr<Likelihood> with_shared_terms(std::vector<std::unique_ptr<Likelihood>> slices,
                                              const Data& data) {
  const SharedFunction function = shared_function(data.family);
  if (function != nullptr && data.family.auxiliaries > 0 && data.rows > 0) {
    slices.push_back(std::make_unique<SharedTerms>(data, function));
  }
  return std::make_unique<LikelihoodSum>(std::move(slices));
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

}  // namespace bayesgpu
