#include "multilevel/linearise.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/eigen.h"
#include "support/eigen_system.h"

namespace bayesgpu {
namespace {

// A wider head is cut down to the intercepts and thresholds.
constexpr size_t kMaxHead = 500;
constexpr size_t kMaxHeadValues = size_t{1} << 24;  // of its columns of the curvature

constexpr int kMaxDampings = 16;

// The share of a direction of the head that effects can explain, below which that is ignored.
constexpr double kLeastRidge = 0.1;
constexpr size_t kMaxRidges = 64;  // of each chain of nested pools

// Makes each level's information symmetric, with no negative eigenvalue.
void mend_information(const LevelLayout& layout, Vector& numbers) {
  const size_t width = layout.width;
  for (size_t first = 0; first < numbers.size(); first += layout.size()) {
    double* own = &numbers[first];
    if (width == 1) {
      *own = std::max(*own, 0.0);
      continue;
    }
    Matrix given(width, width);
    std::copy_n(own, width * width, given.column(0));
    const EigenSystem system = eigen_system(given);
    std::fill_n(own, width * width, 0.0);
    for (size_t e = 0; e < width; ++e) {
      const double* unit = system.vectors.column(e);
      for (size_t i = 0; i < width * width; ++i) {
        own[i] += std::max(system.values[e], 0.0) * unit[i / width] * unit[i % width];
      }
    }
  }
}

class Lineariser {
 public:
  Lineariser(Posterior& posterior, const Vector& point, double spread)
      : posterior_(posterior),
        hierarchy_(posterior.model().hierarchy),
        point_(point),
        natural_(posterior.natural(Matrix(point)).values()),
        step_(std::cbrt(posterior.likelihood().resolution())),
        spread_(spread) {}

  Pooling result() {
    pooling_.log_dispersion = point_[hierarchy_.dispersion];
    for (const Pool& pool : hierarchy_.pools) {
      precisions_.push_back(hierarchy_.precisions(pool, point_.data()));
      pooling_.numbers.emplace_back(pool.levels * LevelLayout(hierarchy_, pool).size());
    }
    for (size_t p = 0; p < hierarchy_.pools.size(); ++p) measure_information(p);
    measure_pulls();
    choose_head();
    const Matrix couplings = measure_head();
    for (size_t p = 0; p < hierarchy_.pools.size(); ++p) {
      const auto is_child = [&](const Pool& pool) { return pool.parent == p; };
      if (std::none_of(hierarchy_.pools.begin(), hierarchy_.pools.end(), is_child))
        add_ridges(p, couplings);
    }
    return std::move(pooling_);
  }

 private:
  Levels levels(size_t p) const {
    return {hierarchy_, hierarchy_.pools[p], pooling_.numbers[p], precisions_[p], 1};
  }

  // No row is in two levels of a pool, so moving them all at once gives each one's column of I, and
  // the column of C of each level that is nested in it.
  void measure_information(size_t p) {
    const Pool& pool = hierarchy_.pools[p];
    if (!pool.is_factor()) {
      const Vector diagonal = likelihood_diagonal(posterior_, point_);
      for (size_t j = 0; j < pool.levels; ++j)
        pooling_.numbers[p][2 * j] = diagonal[pool.first + j];
      return;
    }
    for (size_t k = 0; k < pool.width; ++k) {
      std::vector<size_t> places(pool.levels);
      for (size_t j = 0; j < pool.levels; ++j) places[j] = pool.first + j * pool.width + k;
      const Vector bend = bend_along(posterior_.likelihood(), natural_, places, step_ * spread_);
      for (size_t inner = p; inner < hierarchy_.pools.size(); ++inner) {
        const Pool& its = hierarchy_.pools[inner];
        const LevelLayout layout(hierarchy_, its);
        const auto fill = [&](size_t start, size_t stride) {
          for (size_t e = 0; e < its.size(); ++e) {
            pooling_
                .numbers[inner][e / its.width * layout.size() + start + e % its.width * stride] =
                bend[its.first + e];
          }
        };
        if (inner == p) fill(layout.information(0, k), its.width);
        for_each_enclosing(hierarchy_, its, 0, [&](size_t outer, size_t /*level*/, size_t offset) {
          if (outer == p) fill(layout.coupling(0, offset + k), layout.above);
        });
      }
    }
  }

  // h first holds the slopes, which are eliminated with I and C. It is then set so that w = 0 is a
  // step of Newton's method.
  void measure_pulls() {
    Evaluation here(Want::kGradient, Matrix(point_));
    posterior_.evaluate(here);
    const size_t count = hierarchy_.pools.size();
    for (size_t p = 0; p < count; ++p) {
      for_each_pull(p, [&](double* own, const LevelLayout& layout, size_t level, size_t i) {
        own[layout.pull(i)] =
            here.gradients(hierarchy_.pools[p].first + level * layout.width + i, 0);
      });
    }
    for (size_t p = count; p-- > 0;) {
      const Pool& pool = hierarchy_.pools[p];
      mend_information(LevelLayout(hierarchy_, pool), pooling_.numbers[p]);
      levels(p).eliminate(pooling_.numbers);
      const Precisions& at = precisions_[p];
      for_each_pull(p, [&](double* own, const LevelLayout& layout, size_t level, size_t i) {
        double& pull = own[layout.pull(i)];
        for (size_t k = 0; k < pool.width; ++k) {
          const size_t entry = layout.information(i, k);
          pull += (own[entry] + at.values[level * at.step + entry]) *
                  point_[pool.first + level * pool.width + k];
        }
        for_each_enclosing(hierarchy_, pool, level,
                           [&](size_t outer, size_t its_level, size_t offset) {
                             const Pool& its = hierarchy_.pools[outer];
                             for (size_t k = 0; k < its.width; ++k) {
                               pull += own[layout.coupling(i, offset + k)] *
                                       point_[its.first + its_level * its.width + k];
                             }
                           });
      });
    }
  }

  template <class Visit>
  void for_each_pull(size_t p, Visit visit) {
    const LevelLayout layout(hierarchy_, hierarchy_.pools[p]);
    for (size_t j = 0; j < hierarchy_.pools[p].levels; ++j) {
      for (size_t i = 0; i < layout.width; ++i)
        visit(&pooling_.numbers[p][j * layout.size()], layout, j, i);
    }
  }

  void choose_head() {
    const Model& model = posterior_.model();
    std::vector<bool> free(model.ordinal ? model.shape.size() : model.shape.coefficients(), true);
    for (const Pool& pool : hierarchy_.pools) {
      for (size_t e = 0; e < pool.size(); ++e) free[pool.first + e] = false;
    }
    const auto size = static_cast<size_t>(std::count(free.begin(), free.end(), true));
    const bool whole = size <= kMaxHead && size * point_.size() <= kMaxHeadValues;
    for (size_t j = 0; j < free.size(); ++j) {
      if (!free[j] || !(whole || posterior_.parameters().is_anchor(j))) continue;
      pooling_.head.push_back(j);
      pooling_.head_centre.push_back(point_[j]);
    }
  }

  // Returns the whitened head's rows of the curvature.
  Matrix measure_head() {
    const std::vector<size_t>& head = pooling_.head;
    const std::vector<size_t>& logarithms = posterior_.parameters().logarithms();
    Matrix rows(head.size(), point_.size());
    Matrix corner(head.size(), head.size());
    for (size_t k = 0; k < head.size(); ++k) {
      const bool is_log = std::count(logarithms.begin(), logarithms.end(), head[k]) > 0;
      const Vector bend =
          bend_along(posterior_, point_, {head[k]}, is_log ? step_ : step_ * spread_);
      for (size_t j = 0; j < bend.size(); ++j) rows(k, j) = bend[j];
      for (size_t i = 0; i < head.size(); ++i) corner(i, k) = bend[head[i]];
      corner(k, k) = corner(k, k) != 0 ? std::abs(corner(k, k)) : 1 / (spread_ * spread_);
    }
    // Far from the mode, the curvature need not be positive definite.
    for (int tries = 0; tries < kMaxDampings; ++tries) {
      pooling_.head_factor =
          std::make_shared<Cholesky>(corner, kDoubleResolution, posterior_.workers());
      if (std::isfinite(pooling_.head_factor->log_determinant())) break;
      for (size_t k = 0; k < head.size(); ++k)
        corner(k, k) *= 1 + step_ * step_ * std::pow(10, tries);
    }
    pooling_.head_factor->solve(rows);
    return rows;
  }

  // Takes the prior's part out of the ridge's precisions, so that it can follow the scales. The
  // pool has a width of 1.
  void separate_prior(size_t p, Ridge& ridge) const {
    const Pool& pool = hierarchy_.pools[p];
    const Precisions& at = precisions_[p];
    Vector moved = ridge.unit;
    Vector still(moved.size());
    levels(p).to_effects(moved.data());
    levels(p).to_effects(still.data());
    ridge.bend[p] = ridge.pull[p] = Vector(at.values.size());
    for (size_t j = 0; j < pool.levels; ++j) {
      const double change = moved[pool.first + j] - still[pool.first + j];
      ridge.bend[p][j * at.step] += change * change;
      ridge.pull[p][j * at.step] += change * point_[pool.first + j];
    }
    const double q = dot(ridge.bend[p], at.values);
    ridge.slope = dot(ridge.pull[p], at.values);
    ridge.information = std::max(1 - q, 0.0);
    ridge.rest = std::clamp(ridge.rest - q, 0.0, ridge.information);
  }

  // With G the curvature between the chain's normals and the whitened head, the normals have the
  // precision 1 - G G' once the head follows them.
  void add_ridges(size_t finest, const Matrix& couplings) {
    const size_t size = pooling_.head.size();
    if (size == 0) return;
    std::vector<size_t> chain{finest};
    for_each_enclosing(
        hierarchy_, hierarchy_.pools[finest], 0,
        [&](size_t outer, size_t /*level*/, size_t /*offset*/) { chain.push_back(outer); });
    const Vector zeros(point_.size());
    const auto within_chain = [&](auto value_at) {
      Vector values = zeros;
      for (const size_t p : chain) {
        const Pool& pool = hierarchy_.pools[p];
        for (size_t j = pool.first; j < pool.first + pool.size(); ++j) values[j] = value_at(j);
      }
      return values;
    };
    const auto in_normals = [&](Vector slopes) {
      for (const size_t p : chain) levels(p).pull_back(point_.data(), zeros.data(), slopes.data());
      return within_chain([&](size_t j) { return slopes[j]; });
    };

    std::vector<Vector> columns;
    Matrix gram(size, size);
    for (size_t k = 0; k < size; ++k) {
      columns.push_back(in_normals(within_chain([&](size_t j) { return couplings(k, j); })));
      for (size_t i = 0; i <= k; ++i) gram(k, i) = as_eigen(columns[k]).dot(as_eigen(columns[i]));
      posterior_.workers().check_interrupt();
    }
    const EigenSystem system = eigen_system(gram);
    for (size_t e = size;
         e-- > size - std::min(size, kMaxRidges) && system.values[e] > kLeastRidge;) {
      Ridge ridge;
      ridge.direction = system.vectors.copy_of_column(e);
      ridge.coupling = within_chain([&](size_t j) {
        return as_eigen(couplings.column(j), size).dot(as_eigen(ridge.direction));
      });
      ridge.level = dot(ridge.coupling, point_);
      ridge.unit = in_normals(ridge.coupling);
      as_eigen(ridge.unit).normalize();
      ridge.rest = std::max(std::abs(1 - system.values[e]), step_ * step_);
      ridge.bend = ridge.pull = PrecisionForm(hierarchy_.pools.size());
      // Otherwise one effect takes over from another whose scale shrinks, and the ridge stays.
      if (chain.size() == 1 && hierarchy_.pools[finest].width == 1) separate_prior(finest, ridge);
      const Pool& last = hierarchy_.pools[finest];
      ridge.first = hierarchy_.pools[chain.back()].first;
      for (Vector* values : {&ridge.unit, &ridge.coupling}) {
        *values = Vector(values->data() + ridge.first, values->data() + last.first + last.size());
      }
      pooling_.ridges.push_back(std::move(ridge));
    }
  }

  Posterior& posterior_;
  const Hierarchy& hierarchy_;
  const Vector& point_;
  Vector natural_;
  double step_;
  double spread_;
  std::vector<Precisions> precisions_;
  Pooling pooling_;
};

}  // namespace

Pooling linearise(Posterior& posterior, const Vector& point, double spread) {
  return Lineariser(posterior, point, spread).result();
}

Vector likelihood_diagonal(Posterior& posterior, const Vector& point) {
  Evaluation question(Want::kDiagonal, posterior.natural(Matrix(point)));
  question.row_curvature = RowCurvature::kAbsolute;
  posterior.likelihood().evaluate(question);
  return question.curvature.values();
}

}  // namespace bayesgpu
