// The block sampler's kernels against the host's moves, which test_gibbs.cpp calibrates. Both take
// the same random numbers, so their chains must be the same.
#include "grouped.h"
#include "multilevel/linearise.h"
#include "placement/local_rows.h"
#include "sampler/gibbs/scales.h"
#include "sampler/gibbs/sweeps.h"
#include "support/errors.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

// Each kind of prior is in it. The first pool's is joint, and the second has two terms.
Model model_with_pools(const Grouped& grouped) {
  const Data data = grouped.data();
  Model model = normal_model(data, 0, 2, 1);
  const size_t columns = data.columns();
  Hierarchy& hierarchy = model.hierarchy;
  for (size_t first = 0; first < model.shape.coefficients(); first += columns) {
    model.priors[first + 1] = {Distribution::kStudent, 0.1, 1, 3};
    model.priors[first + 2] = {Distribution::kLaplace, 0, 1};
    for (size_t j = Grouped::kFixed; j < columns; ++j) model.priors[first + j] = {};
    const size_t earlier = hierarchy.pools.size();
    for (Pool pool : grouped.pools) {
      pool.first += first - (data.intercept ? 0 : 1);
      if (pool.parent) *pool.parent += earlier;
      hierarchy.pools.push_back(pool);
    }
    hierarchy.effects += grouped.effects();
  }
  hierarchy.pools[0].terms[0].joint = true;
  hierarchy.pools[1].terms.assign(2, {1, {{Distribution::kStudent, 0, 1, 4}}});
  for (Pool& pool : hierarchy.pools) {
    pool.first_hyper = model.dimension();
    hierarchy.hypers += hyper_count(pool);
  }
  if (!data.intercept) model.priors[2] = {};
  model.linear = data.family.name == "gaussian";
  if (model.linear) std::tie(hierarchy.dispersion, hierarchy.power) = std::pair(columns, -2);
  return model;
}

struct SweepBench {
  Data data;
  Model model;
  Workers workers{1};
  Timeline timeline;
  FitSettings settings;
  std::unique_ptr<Likelihood> likelihood;
  Posterior posterior;
  LocalRows rows{data, workers};
  Blocks blocks{model};
  Vector reference = Vector(model.dimension());
  Initialisation initial;
  Mode mode{};
  Whitened whitened{posterior, mode};
  Recorder recorder{settings, {}, posterior, whitened};
  FitContext context{workers, timeline, nullptr};
  Sampling sampling{rows, settings, initial, posterior, whitened, recorder, context};
  BlockPlan plan;

  explicit SweepBench(const Grouped& grouped, bool single = false)
      : data(grouped.data()),
        model(model_with_pools(grouped)),
        likelihood(opencl::make_likelihood(data, test_target(single), workers, timeline)),
        posterior(*likelihood, model, workers) {
    settings.split = {{test_target(single), data.rows}};
    const auto exact = rows.exact();
    Posterior on_host(*exact, model, workers);
    plan =
        plan_blocks(blocks, on_host, *exact, {reference}, linearise(on_host, reference, 1)).value();
    for (PoolPlan& pool : plan.pools) pool.couplings.clear();
  }

  SweepJob job(size_t chains, uint32_t iterations) const {
    const Matrix starts = normal_matrix(model.dimension(), chains, 7, 0.1);
    SweepJob made{blocks, plan, sampling, {}, 3, 10, 10 + iterations};
    for (size_t id = 0; id < chains; ++id) made.starts.push_back(starts.copy_of_column(id));
    return made;
  }
};

Grouped of_family(const std::string& name, size_t rows) {
  Grouped grouped(rows, 5, 9, name == "gaussian");
  Problem& problem = grouped.problem.with_offset();
  if (name == "gaussian") problem.family = {name, "identity", 1, 1};
  if (name == "categorical" || name == "cumulative") problem.with_levels(3, name == "cumulative");
  if (name == "categorical") problem.offset.clear();
  if (name == "neg_binomial_2") {
    problem.family = {name, "log", 1, 1};
    for (size_t row = 0; row < rows; ++row) problem.y[row] *= static_cast<double>(row % 7);
  }
  return grouped;
}

void check_same_chains(const SweepJob& job, double tolerance) {
  const auto device = device_sweeps(job);
  const auto host = host_sweeps(job);
  REQUIRE(device);
  for (uint32_t iteration = job.first; iteration < job.end; ++iteration) {
    device->iterate();
    host->iterate();
    for (size_t id = 0; id < job.starts.size(); ++id) {
      CAPTURE(iteration, id);
      REQUIRE(relative_error(device->point(id), host->point(id)) < tolerance);
      REQUIRE(device->log_density(id) == Approx(host->log_density(id)).epsilon(tolerance));
      REQUIRE(device->acceptance(id) == Approx(host->acceptance(id)));
    }
  }
}

}  // namespace

// The host's passes fall between the device's batches, as an audit's do.
TEST_CASE("chains on a device make the host's moves, over several batches", "[slow]") {
  const std::string name =
      GENERATE("binomial", "gaussian", "neg_binomial_2", "cumulative", "categorical");
  CAPTURE(name);
  const Grouped grouped = of_family(name, 300);
  SweepBench bench(grouped);
  bench.plan.sweeps_in_ten_draws = 25;
  check_same_chains(bench.job(5, 15), 1e-6);
}

TEST_CASE("chains on a device make the host's moves beside rows in single precision", "[slow]") {
  const Grouped grouped = of_family("neg_binomial_2", 300);
  check_same_chains(SweepBench(grouped, true).job(4, 3), 1e-3);
}

TEST_CASE("one sweep of every kernel agrees with the host", "[kernels]") {
  const Grouped grouped = of_family("neg_binomial_2", 30);
  check_same_chains(SweepBench(grouped).job(2, 1), 1e-6);
}

TEST_CASE("a level's rows may span pieces of its column", "[slow]") {
  const Grouped grouped = of_family("binomial", 12000);
  check_same_chains(SweepBench(grouped).job(1, 3), 1e-6);
}

TEST_CASE("a device whose sweeps differ from the host's is refused", "[slow]") {
  const Grouped grouped = of_family("binomial", 300);
  SweepBench bench(grouped);
  CHECK_NOTHROW(check_device_sweeps(bench.job(1, 0)));
  // Only the device's tables take their priors from the posterior's parameters.
  bench.blocks.rows_model.priors[0].location = 5;
  CHECK_THROWS_AS(check_device_sweeps(bench.job(1, 0)), DeviceError);
}

TEST_CASE("the chains stay on the host where the kernels lack a move", "[slow]") {
  const Grouped grouped = of_family("binomial", 300);
  SweepBench bench(grouped);
  bench.plan.pools[1].couplings = {1};
  CHECK(device_sweeps(bench.job(4, 1)) == nullptr);
}
