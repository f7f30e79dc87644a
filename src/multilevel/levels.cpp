#include "multilevel/levels.h"

#include <array>
#include <cmath>
#include <type_traits>

namespace bayesgpu {
namespace {

// The commonest widths have code of their own, and 0 stands for any other.
template <class Work>
auto with_width(size_t width, Work work) {
  if (width == 1) return work(std::integral_constant<size_t, 1>());
  if (width == 2) return work(std::integral_constant<size_t, 2>());
  return work(std::integral_constant<size_t, 0>());
}

template <size_t Width>
class Level {
 public:
  static constexpr size_t kRoom = Width > 0 ? Width : kMaxWidth;
  using Column = std::array<double, kRoom>;

  explicit Level(const Levels& levels) : levels_(levels), layout_(levels.hierarchy, levels.pool) {}

  size_t width() const { return Width > 0 ? Width : layout_.width; }
  const LevelLayout& layout() const { return layout_; }
  double information(size_t i, size_t j) const { return own_[i * width() + j]; }
  double coupling(size_t i, size_t k) const { return own_[layout_.coupling(i, k)]; }
  double root(size_t i, size_t j) const { return root_[i][j]; }

  void move_to(size_t level) {
    level_ = level;
    own_ = &levels_.numbers[level * layout_.size()];
    const double* precision = &levels_.precisions.values[level * levels_.precisions.step];
    for (size_t i = 0; i < width(); ++i) {
      for (size_t j = 0; j <= i; ++j) {
        double sum = levels_.rho * information(i, j) + precision[i * width() + j];
        for (size_t k = 0; k < j; ++k) sum -= root_[i][k] * root_[j][k];
        root_[i][j] = j < i ? sum * per_root_[j] : std::sqrt(sum);
      }
      per_root_[i] = 1 / root_[i][i];
    }
  }

  // Calls `visit(place in a point, place among the enclosing effects)`.
  template <class Visit>
  void for_each_above(Visit visit) const {
    if (layout_.above == 0) return;
    for_each_enclosing(levels_.hierarchy, levels_.pool, level_,
                       [&](size_t outer, size_t level, size_t offset) {
                         const Pool& pool = levels_.hierarchy.pools[outer];
                         for (size_t k = 0; k < pool.width; ++k)
                           visit(pool.first + level * pool.width + k, offset + k);
                       });
  }

  // R^-1 rho (h - C a)
  Column whitened_mean(const double* point) const {
    Column mean{};
    for (size_t i = 0; i < width(); ++i) mean[i] = levels_.rho * own_[width() * width() + i];
    for_each_above([&](size_t place, size_t k) {
      for (size_t i = 0; i < width(); ++i) mean[i] -= levels_.rho * coupling(i, k) * point[place];
    });
    solve(mean.data());
    return mean;
  }

  void solve(double* x) const {
    for (size_t i = 0; i < width(); ++i) {
      for (size_t k = 0; k < i; ++k) x[i] -= root_[i][k] * x[k];
      x[i] *= per_root_[i];
    }
  }

  void solve_transposed(double* x) const {
    for (size_t i = width(); i-- > 0;) {
      for (size_t k = i + 1; k < width(); ++k) x[i] -= root_[k][i] * x[k];
      x[i] *= per_root_[i];
    }
  }

 private:
  const Levels& levels_;
  LevelLayout layout_;
  size_t level_ = 0;
  const double* own_ = nullptr;
  std::array<Column, kRoom> root_{};
  Column per_root_{};
};

template <size_t Width>
__attribute__((flatten)) double effects_of(const Levels& levels, double* point) {
  Level<Width> level(levels);
  const size_t width = level.width();
  LogProduct determinant;
  for (size_t j = 0; j < levels.pool.levels; ++j) {
    level.move_to(j);
    const auto mean = level.whitened_mean(point);
    double* own = point + levels.pool.first + j * width;
    for (size_t i = 0; i < width; ++i) {
      own[i] += mean[i];
      determinant.times(level.root(i, i));
    }
    level.solve_transposed(own);
  }
  return -determinant.value();
}

template <size_t Width>
__attribute__((flatten)) void normals_of(const Levels& levels, double* point) {
  Level<Width> level(levels);
  const size_t width = level.width();
  for (size_t j = 0; j < levels.pool.levels; ++j) {
    level.move_to(j);
    const auto mean = level.whitened_mean(point);
    double* own = point + levels.pool.first + j * width;
    for (size_t i = 0; i < width; ++i) {
      double sum = -mean[i];
      for (size_t k = i; k < width; ++k) sum += level.root(k, i) * own[k];
      own[i] = sum;
    }
  }
}

double marginal_of(const Levels& levels) {
  Level<0> level(levels);
  LogProduct determinant;
  double squares = 0;
  for (size_t j = 0; j < levels.pool.levels; ++j) {
    level.move_to(j);
    const auto mean = level.whitened_mean(nullptr);
    for (size_t i = 0; i < level.width(); ++i) {
      squares += mean[i] * mean[i];
      determinant.times(level.root(i, i));
    }
  }
  return levels.precisions.log_root + squares / 2 - determinant.value();
}

// With y the slopes in w, and t the whitened mean, those in R R' are -R'^-1 X R^-1. X is y t', plus
// the lower triangle of w y' with half its diagonal, plus the Jacobian's half of the identity.
template <size_t Width>
__attribute__((flatten)) double slopes_of(const Levels& levels, const double* point,
                                          const double* normals, double* gradient) {
  Level<Width> level(levels);
  const size_t width = level.width();
  const Precisions& precisions = levels.precisions;
  Vector slopes(precisions.values.size());
  double rho_slope = 0;
  std::array<typename Level<Width>::Column, Level<Width>::kRoom> x{};
  for (size_t j = 0; j < levels.pool.levels; ++j) {
    level.move_to(j);
    const auto t = level.whitened_mean(point);
    const double* w = normals + levels.pool.first + j * width;
    double* y = gradient + levels.pool.first + j * width;
    level.solve(y);
    for (size_t a = 0; a < width; ++a) {
      for (size_t b = 0; b < width; ++b) x[a][b] = y[a] * t[b] + (b < a ? w[a] * y[b] : 0);
      x[a][a] += (w[a] * y[a] + 1) / 2;
      level.solve_transposed(x[a].data());
      rho_slope += y[a] * t[a];
    }
    typename Level<Width>::Column column{};
    for (size_t b = 0; b < width; ++b) {
      for (size_t a = 0; a < width; ++a) column[a] = x[a][b];
      level.solve_transposed(column.data());
      for (size_t a = 0; a < width; ++a) {
        slopes[j * precisions.step + a * width + b] -= column[a];
        rho_slope -= levels.rho * column[a] * level.information(a, b);
      }
    }
    if (level.layout().above == 0) continue;
    std::copy_n(y, width, column.begin());
    level.solve_transposed(column.data());
    level.for_each_above([&](size_t place, size_t k) {
      for (size_t i = 0; i < width; ++i)
        gradient[place] -= levels.rho * level.coupling(i, k) * column[i];
    });
  }
  levels.hierarchy.pull_back(levels.pool, point, precisions, slopes, 0, gradient);
  return rho_slope;
}

template <size_t Width>
void eliminate_from(const Levels& levels, std::vector<Vector>& all_numbers) {
  const Hierarchy& hierarchy = levels.hierarchy;
  Level<Width> level(levels);
  const size_t width = level.width();
  const LevelLayout& layout = level.layout();
  std::vector<LevelLayout> layouts;
  for (const Pool& pool : hierarchy.pools) layouts.emplace_back(hierarchy, pool);
  Matrix solved(width, layout.above + 1);  // R^-1 [C h]
  const auto product = [&](size_t a, size_t b) {
    return levels.rho *
           std::inner_product(solved.column(a), solved.column(a) + width, solved.column(b), 0.0);
  };
  for (size_t j = 0; j < levels.pool.levels; ++j) {
    level.move_to(j);
    for (size_t k = 0; k <= layout.above; ++k) {
      for (size_t i = 0; i < width; ++i) {
        solved(i, k) = levels.numbers[j * layout.size() +
                                      (k < layout.above ? layout.coupling(i, k) : layout.pull(i))];
      }
      level.solve(solved.column(k));
    }
    for_each_enclosing(hierarchy, levels.pool, j, [&](size_t outer, size_t place, size_t offset) {
      const LevelLayout& its = layouts[outer];
      double* out = &all_numbers[outer][place * its.size()];
      for (size_t i = 0; i < its.width; ++i) {
        out[its.pull(i)] -= product(offset + i, layout.above);
        for (size_t k = 0; k < its.width; ++k)
          out[its.information(i, k)] -= product(offset + i, offset + k);
        for (size_t k = 0; k < its.above; ++k)
          out[its.coupling(i, k)] -= product(offset + i, offset + its.width + k);
      }
    });
  }
}

}  // namespace

LevelLayout::LevelLayout(const Hierarchy& hierarchy, const Pool& pool) : width(pool.width) {
  for_each_enclosing(hierarchy, pool, 0, [&](size_t outer, size_t /*level*/, size_t offset) {
    above = offset + hierarchy.pools[outer].width;
  });
}

double Levels::to_effects(double* point) const {
  return with_width(pool.width, [&](auto width) { return effects_of<width()>(*this, point); });
}

double Levels::pull_back(const double* point, const double* normals, double* gradient) const {
  return with_width(
      pool.width, [&](auto width) { return slopes_of<width()>(*this, point, normals, gradient); });
}

void Levels::to_normals(double* point) const {
  with_width(pool.width, [&](auto width) { normals_of<width()>(*this, point); });
}

// The commonest widths need no roots.
double Levels::log_marginal() const {
  if (pool.width > 2) return marginal_of(*this);
  const double* prior = precisions.values.data();
  LogProduct determinant;
  double squares = 0;
  for (size_t j = 0; pool.width == 1 && j < pool.levels; ++j) {
    const double total = rho * numbers[2 * j] + prior[0];
    squares += numbers[2 * j + 1] * numbers[2 * j + 1] / total;
    determinant.times(total);
  }
  for (size_t j = 0; pool.width == 2 && j < pool.levels; ++j) {
    const double* own = &numbers[6 * j];
    const double first = rho * own[0] + prior[0];
    const double shared = rho * own[2] + prior[2];
    const double total = first * (rho * own[3] + prior[3]) - shared * shared;
    const double rest = first * own[5] - shared * own[4];
    squares += (own[4] * own[4] * total + rest * rest) / (first * total);
    determinant.times(total);
  }
  return precisions.log_root + (rho * rho * squares - determinant.value()) / 2;
}

void Levels::eliminate(std::vector<Vector>& all_numbers) const {
  if (!pool.parent) return;
  with_width(pool.width, [&](auto width) { eliminate_from<width()>(*this, all_numbers); });
}

}  // namespace bayesgpu
