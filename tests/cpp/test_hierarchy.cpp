#include "fixtures.h"
#include "multilevel/linearise.h"
#include "native/native_likelihood.h"
#include "support/eigen_system.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

// Two predictors under a horseshoe, and these factors. The first three are nested.
struct Crowd {
  static constexpr size_t kRows = 120;
  static constexpr size_t kLevels[] = {2, 4, 8, 5};

  Workers workers{2};
  Problem problem{kRows, 2};
  std::vector<int> starts{0};
  std::vector<int> places;
  Vector entries;
  Data data;
  Model model;
  std::unique_ptr<Likelihood> likelihood;

  static size_t level_of(size_t factor, size_t row) {
    return factor < 3 ? row * kLevels[factor] / kRows : row % 5;
  }

  // `terms` holds the widths of each factor's terms.
  Crowd(const std::vector<std::vector<size_t>>& terms, bool gaussian) {
    if (gaussian) problem.family = {"gaussian", "identity", 1, 1};
    Hierarchy hierarchy;
    for (size_t f = 0; f < terms.size(); ++f) hierarchy.effects += add_pool(hierarchy, f, terms[f]);
    for (size_t row = 0; row < kRows; ++row) add_row(hierarchy, row);
    data = problem.data();
    data.predictors.resize(2 + hierarchy.effects);
    data.sparse = SparseRows{starts.data(), places.data(), entries.data(), 2};
    likelihood = native::make_likelihood(data, workers);

    model = normal_model(data, 0, 3);
    std::fill_n(model.priors.begin() + 1, 2 + hierarchy.effects, Prior{});
    size_t next = model.shape.size();
    hierarchy.horseshoe = {next, 0.3, 1, 2, 4};
    for (Pool& pool : hierarchy.pools) {
      pool.first_hyper = next + 4;
      for (const GroupTerm& term : pool.terms) next += term.hypers();
    }
    hierarchy.hypers = next + 4 - model.shape.size();
    hierarchy.pools.push_back({1, 2, 1, model.shape.size() + 2, {}, {1.5, 0.5}, {}, {}});
    hierarchy.dispersion = gaussian ? model.shape.coefficients() : 0;
    hierarchy.power = gaussian ? -2 : 0;
    model.hierarchy = hierarchy;
  }

  static size_t add_pool(Hierarchy& hierarchy, size_t factor, const std::vector<size_t>& widths) {
    Pool pool{3 + hierarchy.effects, kLevels[factor], 0, 0, {}, {}, {}, {}};
    for (const size_t width : widths) {
      pool.terms.push_back(
          {width, std::vector<Prior>(width, {Distribution::kGamma, 0, 0.7}), factor % 2 == 0});
      pool.width += width;
    }
    pool.scales.assign(pool.width, 2);
    if (factor == 1 || factor == 2) pool.parent = factor - 1;
    for (uint32_t j = 0; j < pool.levels; ++j) pool.parent_levels.push_back(j / 2);
    hierarchy.pools.push_back(pool);
    return pool.size();
  }

  void add_row(const Hierarchy& hierarchy, size_t row) {
    for (uint32_t f = 0; f < hierarchy.pools.size(); ++f) {
      const Pool& pool = hierarchy.pools[f];
      for (uint32_t k = 0; k < pool.width; ++k) {
        places.push_back(static_cast<int>(pool.first - 1 + level_of(f, row) * pool.width + k));
        entries.push_back(k == 0 ? 1 : Random{7, f, k}.normal(Purpose::kPilot, row));
      }
    }
    starts.push_back(static_cast<int>(places.size()));
  }

  Vector point(uint32_t seed) const {
    return normal_matrix(model.dimension(), 1, seed, 0.4).values();
  }
};

const std::vector<std::vector<size_t>> kMixedTerms{{2}, {1}, {3, 1}, {1}};

}  // namespace

TEST_CASE("a hierarchical density has the slopes of its values, in either coordinates") {
  Crowd crowd(kMixedTerms, GENERATE(false, true));
  Posterior posterior(*crowd.likelihood, crowd.model, crowd.workers);
  checked_differences(posterior, crowd.point(1));
  const Pooling pooling = linearise(posterior, crowd.point(2), 1);
  REQUIRE(pooling.ridges.size() >= 2);
  Pooled pooled(posterior, pooling, crowd.workers);
  checked_differences(pooled, crowd.point(3));
}

TEST_CASE("pooled coordinates can be undone, and have the Jacobian that they claim") {
  Crowd crowd(kMixedTerms, true);
  Posterior posterior(*crowd.likelihood, crowd.model, crowd.workers);
  const Pooling pooling = linearise(posterior, crowd.point(2), 1);
  const Pooled pooled(posterior, pooling, crowd.workers);
  const auto surplus = [&](const Vector& point) {
    const size_t size = point.size();
    Vector image = point;
    const double claimed = pooled.to_model(image.data());
    Vector back = posterior.parameters().from_user(posterior.parameters().to_user(image.data()));
    pooled.from_model(back.data());
    CHECK(relative_error(back, point) < 1e-9);

    std::vector<Vector> columns(size, point);
    Matrix gram(size, size);
    for (size_t j = 0; j < size; ++j) {
      columns[j][j] += 1e-7;
      pooled.to_model(columns[j].data());
      for (size_t i = 0; i < size; ++i) columns[j][i] = (columns[j][i] - image[i]) / 1e-7;
      for (size_t i = 0; i <= j; ++i) gram(j, i) = dot(columns[j], columns[i]);
    }
    return Cholesky(gram, 1e-14, crowd.workers).log_determinant() - claimed;
  };
  CHECK(surplus(crowd.point(3)) == Approx(surplus(crowd.point(4))).margin(1e-4));
}

TEST_CASE("nested effects of a linear model are standard normals in pooled coordinates") {
  Crowd crowd({{2}, {1}, {3, 1}}, true);
  crowd.model.hierarchy.pools.pop_back();
  crowd.model.priors[1] = crowd.model.priors[2] = crowd.model.priors[0];
  crowd.model.hierarchy.horseshoe.reset();
  Posterior posterior(*crowd.likelihood, crowd.model, crowd.workers);
  Vector point = crowd.point(2);
  const Pooling pooling = linearise(posterior, point, 1);
  Pooled pooled(posterior, pooling, crowd.workers);
  pooled.from_model(point.data());
  const Matrix whole = checked_differences(pooled, point);
  const size_t size = crowd.model.shape.coefficients();
  Matrix block(size, size);
  for (size_t j = 0; j < size; ++j) std::copy_n(whole.column(j), size, block.column(j));
  // A ridge with a share under 0.1 is left alone, which is a correlation of 0.32.
  const Vector values = eigen_system(block).values;
  CHECK(values.front() > 0.68);
  CHECK(values.back() < 1.32);
  CHECK(values[size / 2] == Approx(1).margin(1e-5));
}

TEST_CASE("both back ends read dense predictors beside sparse ones") {
  Problem problem(700, 9, true);
  problem.with_offset().make_sparse(0.5, 3).intercept = GENERATE(true, false);
  Workers workers(2);
  Timeline timeline;
  for (const auto& instructions : native::usable_instruction_sets()) {
    check_against_oracle(*native::make_likelihood(problem.data(), workers, instructions), problem,
                         5, 1e-12);
  }
  check_against_oracle(*opencl::make_likelihood(problem.data(), test_target(), workers, timeline),
                       problem, 5, 1e-12);
}
