// The boundary of a link that allows linear predictors of only one sign.
#pragma once

#include <vector>

#include "likelihood/data.h"

namespace bayesgpu {

// Allows the points x whose slack, dot(normal, x) + offset, is above zero.
struct Constraint {
  Vector normal;
  double offset = 0;

  double slack(const double* point) const {
    return std::inner_product(normal.begin(), normal.end(), point, offset);
  }

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.normal);
    archive(self.offset);
  }
};

// The constraints of the rows that are nearest to theirs at `point`, the nearest first. `side` is
// the allowed sign. They are in the natural parameters.
std::vector<Constraint> nearest_constraints(const Data& data, double side, const Vector& point,
                                            size_t count, const Workers& workers);

// A likelihood times the slack of some constraints. Where the likelihood climbs towards a
// constraint with slope g, the product has its mode 1 / g from the constraint and the curvature
// g^2: the mean and the precision of what is then an exponential distribution. Newton's method can
// find that.
class LogBarrier : public Likelihood {
 public:
  explicit LogBarrier(Likelihood& likelihood) : likelihood_(likelihood) {}

  const std::vector<Constraint>& constraints() const { return constraints_; }
  void add(Constraint constraint) { constraints_.push_back(std::move(constraint)); }

  Shape shape() const override { return likelihood_.shape(); }
  double resolution() const override { return likelihood_.resolution(); }
  void submit(const Evaluation& evaluation) override { likelihood_.submit(evaluation); }
  void await(Evaluation& evaluation) override;

 private:
  Likelihood& likelihood_;
  std::vector<Constraint> constraints_;
};

}  // namespace bayesgpu
