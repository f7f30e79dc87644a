// Each move of the block sampler, calibrated alone (Geweke 2004). Parameters from the prior are a
// draw from the posterior of the outcomes that they give, and must stay one when they move.
#include <functional>

#include "grouped.h"
#include "multilevel/linearise.h"
#include "native/native_likelihood.h"
#include "sampler/gibbs/chain.h"
#include "sampler/gibbs/nest.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

// The two predictors have a horseshoe. A gamma prior of shape 2 and rate 2 is on every sd.
Model grouped_model(const Grouped& grouped) {
  const Data data = grouped.data();
  Model model = normal_model(data, 0, 1, 0.25);
  std::fill_n(model.priors.begin() + 1, data.columns() - 1, Prior{});
  model.linear = data.family.name == "gaussian";
  if (model.linear) model.priors.back() = {Distribution::kGamma, 0, 2, 2};
  Hierarchy& hierarchy = model.hierarchy;
  hierarchy = {
      grouped.pools, Horseshoe{model.shape.size(), 0.5, 1, 1, 4}, {}, grouped.effects(), 4};
  for (Pool& pool : hierarchy.pools) {
    pool.first_hyper = model.dimension();
    hierarchy.hypers += hyper_count(pool);
  }
  hierarchy.pools.push_back({1, 2, 1, model.shape.size() + 2, {}, {1, 1}, {}, {}});
  hierarchy.dispersion = model.linear ? model.shape.coefficients() : 0;
  hierarchy.power = model.linear ? -2 : 0;
  return model;
}

Vector prior_draw(const Model& model, RandomStream& stream) {
  const auto gamma = [&] { return -std::log(stream.uniform() * stream.uniform()) / 2; };
  const auto half_cauchy = [&] { return std::abs(stream.normal() / stream.normal()); };
  Vector point(model.dimension());
  point[0] = stream.normal();
  const double sigma = model.linear ? gamma() : 1;
  if (model.linear) point[model.shape.columns] = std::log(sigma);
  double* shared = &point[model.shape.size()];
  const double global = 0.5 * sigma * half_cauchy();
  const double slab = 1 / std::sqrt(gamma());
  shared[0] = std::log(global);
  shared[1] = std::log(slab);
  for (size_t j = 0; j < 2; ++j) {
    const double local = half_cauchy();
    shared[2 + j] = std::log(local);
    point[1 + j] = stream.normal() / std::hypot(1 / (global * local), 1 / slab);
  }
  for (const Pool& pool : model.hierarchy.pools) {
    if (pool.is_horseshoe()) continue;
    const double sds[] = {gamma(), gamma()};
    const double correlation = 2 * stream.uniform() - 1;
    for (size_t a = 0; a < pool.width; ++a) point[pool.first_hyper + a] = std::log(sds[a]);
    if (pool.width == 2) point[pool.first_hyper + 2] = std::atanh(correlation);
    for (size_t first = pool.first; first < pool.first + pool.size(); first += pool.width) {
      const double z = stream.normal();
      point[first] = pool.scales[0] * sds[0] * z;
      if (pool.width == 1) continue;
      const double own = std::sqrt(1 - correlation * correlation) * stream.normal();
      point[first + 1] = pool.scales[1] * sds[1] * (correlation * z + own);
    }
  }
  return point;
}

// What a move works with. `pass()` answers the chain's proposal.
struct Stage {
  BlockChain& chain;
  const std::vector<size_t>& nest;
  std::function<void()> pass;
};

struct Move {
  bool linear;
  std::function<void(const Stage&)> make;
  std::function<void(Model&, BlockPlan&)> spoil = nullptr;  // what the chain is told of those
};

// Bounded functions of the parameters, and of their fit to the outcomes.
Vector features(const BlockChain& chain) {
  Vector values{std::tanh(chain.log_density() / 100)};
  for (const double x : chain.point()) values.insert(values.end(), {std::tanh(x), 1 / (1 + x * x)});
  return values;
}

// Of the features' mean changes.
double largest_z(const Move& move) {
  constexpr uint32_t kRuns = 3000;
  constexpr int kRepeats = 4;
  Grouped grouped(40, 3, 4);
  if (move.linear) grouped.problem.family = {"gaussian", "identity", 1, 1};
  const Data data = grouped.data();
  const Model model = grouped_model(grouped);
  const Vector reference(model.dimension());
  Workers workers(1);
  Vector sums(2 * model.dimension() + 1);
  Vector squares(sums.size());
  for (uint32_t run = 0; run < kRuns; ++run) {
    RandomStream stream({1, 0, run});
    const Vector truth = prior_draw(model, stream);
    for (size_t row = 0; row < data.rows; ++row) {
      const double eta = grouped.linear_predictor(data, row, truth.data());
      grouped.problem.y[row] = move.linear ? eta + std::exp(truth[data.columns()]) * stream.normal()
                                           : (stream.uniform() < logistic(eta) ? 1 : 0);
    }
    const auto likelihood = native::make_likelihood(data, workers);
    Posterior posterior(*likelihood, model, workers);
    BlockPlan plan = plan_blocks(Blocks(model), posterior, *likelihood, {reference},
                                 linearise(posterior, reference, 1))
                         .value();
    Model told = model;
    if (move.spoil) move.spoil(told, plan);
    const Blocks blocks(told);
    Posterior rows(*likelihood, blocks.rows_model, workers);
    BlockChain chain(blocks, plan, truth);
    const auto pass = [&] {
      BlockPoint& next = chain.proposal();
      Evaluation evaluation(Want::kGradient, rows.dimension(), 1);
      evaluation.by_column = true;
      std::copy_n(next.point.data(), rows.dimension(), evaluation.points.column(0));
      rows.evaluate(evaluation);
      next = {next.point, evaluation.values[0], evaluation.gradients.values(),
              evaluation.column_values.values()};
    };
    pass();
    chain.take();
    chain.begin_iteration({2, 0, run});
    const Vector before = features(chain);
    const std::vector<size_t> nest = nests_of(blocks, plan).front();
    for (int repeat = 0; repeat < kRepeats; ++repeat) move.make({chain, nest, pass});
    const Vector after = features(chain);
    for (size_t j = 0; j < sums.size(); ++j) {
      sums[j] += after[j] - before[j];
      squares[j] += std::pow(after[j] - before[j], 2);
    }
  }
  double largest = 0;
  for (size_t j = 0; j < sums.size(); ++j) {
    if (squares[j] > 1e-12) largest = std::max(largest, std::abs(sums[j]) / std::sqrt(squares[j]));
  }
  REQUIRE(squares[0] > 1e-3);  // it moved
  return largest;
}

// Chance takes one of 80 features past this in one test of 2,000.
void check_calibrated(const Move& right, const Move& wrong) {
  CHECK(largest_z(right) < 4.5);
  CHECK(largest_z(wrong) > 4.5);
}

// With a null `decide`, every proposal is taken.
template <class... Pools>
Move metropolis(bool linear, void (BlockChain::*propose)(Pools...),
                void (BlockChain::*decide)(Pools...), Pools... pools) {
  return {linear, [=](const Stage& stage) {
            (stage.chain.*propose)(pools...);
            stage.pass();
            decide != nullptr ? (stage.chain.*decide)(pools...) : stage.chain.take();
          }};
}

template <class... Pools>
void check_accept_step(bool linear, void (BlockChain::*propose)(Pools...),
                       void (BlockChain::*decide)(Pools...), Pools... pools) {
  check_calibrated(metropolis(linear, propose, decide, pools...),
                   metropolis(linear, propose, decltype(decide){}, pools...));
}

Move levels_of(size_t k, bool with_accept_step) {
  return {false, [=](const Stage& stage) {
            stage.chain.propose_levels(k);
            stage.pass();
            with_accept_step ? stage.chain.decide_levels(k) : stage.chain.take();
            const double carried = stage.chain.log_density();
            stage.chain.propose_to_stay();
            stage.pass();
            stage.chain.take();
            if (k == 0) REQUIRE(carried == Approx(stage.chain.log_density()).epsilon(1e-10));
          }};
}

}  // namespace

TEST_CASE("the move of the fixed effects is calibrated, and needs its accept step", "[slow]") {
  check_accept_step(false, &BlockChain::propose_head, &BlockChain::decide_head);
}

TEST_CASE("the move of sigma is calibrated, and needs its accept step", "[slow]") {
  check_accept_step(true, &BlockChain::propose_auxiliaries, &BlockChain::decide_auxiliaries);
}

TEST_CASE("the move of sds with their levels is calibrated, and needs its accept step", "[slow]") {
  check_accept_step(false, &BlockChain::propose_scales, &BlockChain::decide_scales, size_t{0});
}

TEST_CASE("the move of the levels is calibrated, and needs its accept step", "[slow]") {
  check_calibrated(levels_of(0, true), levels_of(0, false));
}

TEST_CASE("nested levels' exchange is calibrated, and needs the right columns", "[slow]") {
  Move wrong = levels_of(1, true);
  wrong.spoil = [](Model& model, BlockPlan& /*plan*/) {
    model.hierarchy.pools[1].parent_effects = {1, 0};
  };
  check_calibrated(levels_of(1, true), wrong);
}

TEST_CASE("the exact draw of a nest is calibrated, and needs its couplings", "[slow]") {
  const Move right{true, [](const Stage& stage) {
                     REQUIRE(stage.nest.size() == 2);
                     stage.chain.draw_nest(stage.nest);
                     stage.pass();
                     stage.chain.take();
                   }};
  Move wrong = right;
  wrong.spoil = [](Model& /*model*/, BlockPlan& plan) {
    for (double& coupling : plan.pools[1].couplings) coupling *= 0.5;
  };
  check_calibrated(right, wrong);
}

TEST_CASE("the move of the horseshoe's scales is calibrated, and needs its prior", "[slow]") {
  const Move right{true, [](const Stage& stage) { stage.chain.move_horseshoe(); }};
  Move wrong = right;
  wrong.spoil = [](Model& model, BlockPlan& /*plan*/) { model.hierarchy.horseshoe->local_df = 3; };
  check_calibrated(right, wrong);
}
