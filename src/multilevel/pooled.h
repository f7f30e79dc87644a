// A hierarchical posterior in coordinates that take out its funnels and its ridges.
// docs/multilevel.md explains them.
#pragma once

#include <memory>

#include "model/cholesky.h"
#include "model/posterior.h"
#include "multilevel/levels.h"

namespace bayesgpu {

// A linear function of the pools' precisions: weights for each, or none for a pool with no part.
using PrecisionForm = std::vector<Vector>;

// A way in which effects can stand in for the head, as their mean does for the intercept.
//
// Along it, over rho, the prior has a precision q and the posterior a slope r. The rows add
// `information` to q if the head is held, and only `rest` if it follows. The levels' normals are
// right for the former, and are stretched and shifted to be so for the latter.
struct Ridge {
  size_t first = 0;  // the place in a point at which `unit` and `coupling` start
  Vector unit;       // among the normals
  double information = 1;
  double rest = 1;
  double slope = 0;    // the rows' part of r
  PrecisionForm bend;  // rho q
  PrecisionForm pull;  // rho (slope - r)

  // The whitened head moves by -(coupling . point - level) * direction.
  Vector coupling;
  double level = 0;
  Vector direction;

  double stretch(double q) const { return std::sqrt((information + q) / (rest + q)); }

  // The shift is this times r and the root of rho.
  double leverage(double q) const {
    return (information - rest) / (rest + q) / std::sqrt(information + q);
  }

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.first, self.unit, self.information, self.rest, self.slope, self.bend, self.pull,
            self.coupling, self.level, self.direction);
    archive.require(self.first <= archive.dimension() &&
                    self.unit.size() <= archive.dimension() - self.first &&
                    self.coupling.size() == self.unit.size());
  }
};

// The likelihood's shape near a reference point. It need not be right for the density to be exact.
struct Pooling {
  std::vector<Vector> numbers;  // for each pool, level after level; see multilevel/levels.h
  double log_dispersion = 0;

  // The coefficients and thresholds that are in no pool, and are whitened together.
  std::vector<size_t> head;
  Vector head_centre;
  std::shared_ptr<const Cholesky> head_factor;
  std::vector<Ridge> ridges;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.numbers, self.log_dispersion, self.head, self.head_centre, self.head_factor,
            self.ridges);
    const size_t size = self.head.size();
    archive.require(self.head_factor && self.head_factor->size() == size &&
                    self.head_centre.size() == size);
    for (const size_t j : self.head) archive.require(j < archive.dimension());
    for (const Ridge& ridge : self.ridges) archive.require(ridge.direction.size() == size);
  }
};

// Its points have standard normals in the places of the pools and of the head.
class Pooled : public Density {
 public:
  // Throws FormatError if the pooling is of another model.
  Pooled(Posterior& posterior, const Pooling& pooling, Workers& workers);

  size_t dimension() const override { return posterior_.dimension(); }
  void evaluate(Evaluation& evaluation) override;
  double to_model(double* point) const override;
  void from_model(double* point) const override;

 private:
  // What the hyperparameters and the dispersion decide.
  struct Scales {
    std::vector<Precisions> precisions;
    double rho;
    Vector q;  // these two are for each ridge
    Vector r;
  };

  Scales scales_at(const double* point) const;
  Levels levels(size_t pool, const Scales& scales) const;
  double shift(const Scales& scales, size_t ridge) const;
  double stretch(const Scales& scales, double* point, bool inverse) const;
  double from_stretched(const Scales& scales, double* point) const;
  void pull_back(const Scales& scales, const double* point, const double* normals,
                 double* gradient) const;
  double pull_back_ridge(const Scales& scales, size_t t, const double* point, const double* normals,
                         double* gradient) const;
  Matrix head_of(const double* point) const;
  void set_head(const Vector& head, double* point) const;
  void add_ridges(const double* point, double sign, Matrix& head) const;

  Posterior& posterior_;
  const Hierarchy& hierarchy_;
  const Pooling& pooling_;
  Workers& workers_;
  Evaluation inner_;
  Matrix normals_;
};

}  // namespace bayesgpu
