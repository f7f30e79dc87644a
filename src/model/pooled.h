// A hierarchical posterior in coordinates that take out its funnels and its ridges.
// docs/multilevel.md explains them.
#pragma once

#include <memory>

#include "model/cholesky.h"
#include "model/levels.h"
#include "model/posterior.h"

namespace bayesgpu {

// A way in which effects can stand in for the head, as their mean does for the intercept.
struct Trade {
  Vector unit;  // among the pools' normals, which are stretched along it
  double stretch = 1;
  Vector coupling;  // the whitened head moves by -(coupling . point - level) * direction
  double level = 0;
  Vector direction;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.unit);
    archive.point(self.coupling);
    archive(self.stretch, self.level, self.direction);
  }
};

// The likelihood's shape near a reference point. It need not be right for the density to be exact.
struct Pooling {
  std::vector<Vector> numbers;  // for each pool, level after level; see model/levels.h
  double log_dispersion = 0;

  // The coefficients and thresholds that are in no pool, and are whitened together.
  std::vector<size_t> head;
  Vector head_centre;
  std::shared_ptr<const Cholesky> head_factor;
  std::vector<Trade> trades;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.numbers, self.log_dispersion, self.head, self.head_centre, self.head_factor,
            self.trades);
    const size_t size = self.head.size();
    archive.require(self.head_factor && self.head_factor->size() == size &&
                    self.head_centre.size() == size);
    for (const size_t j : self.head) archive.require(j < archive.dimension());
    for (const Trade& trade : self.trades) archive.require(trade.direction.size() == size);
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
  Levels levels(size_t pool, const double* point) const;
  void stretch(double* point, bool inverse) const;
  double from_stretched(double* point) const;
  void pull_back(const double* point, const double* normals, double* gradient) const;
  Matrix head_of(const double* point) const;
  void set_head(const Vector& head, double* point) const;
  void add_trades(const double* point, double sign, Matrix& head) const;

  Posterior& posterior_;
  const Hierarchy& hierarchy_;
  const Pooling& pooling_;
  Workers& workers_;
  Evaluation inner_;
  Matrix normals_;
};

}  // namespace bayesgpu
