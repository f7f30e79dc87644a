#include "sampler/gibbs/sweeps.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "sampler/gibbs/nest.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr size_t kEffectsWorthThreads = 200;

}  // namespace

template <class Propose, class Decide>
void Sweeps::move(const std::vector<BlockChain*>& movers, Propose propose, Decide decide) {
  if (movers.empty()) return;
  const size_t size = rows_.dimension();
  if (pass_.count() != movers.size()) pass_.points.reset(size, movers.size());
  const auto for_each_chain = [&](auto task) {
    const size_t together = size < kEffectsWorthThreads ? movers.size() : 1;
    rows_.workers().for_ranges(movers.size(), together, [&](size_t id, size_t end) {
      for (; id < end; ++id) task(id, *movers[id]);
    });
  };
  for_each_chain([&](size_t id, BlockChain& chain) {
    propose(chain);
    std::copy_n(chain.proposal().point.data(), size, pass_.points.column(id));
  });
  rows_.evaluate(pass_);
  ++passes_;
  for_each_chain([&](size_t id, BlockChain& chain) {
    BlockPoint& answer = chain.proposal();
    const auto copy = [&](const Matrix& from, Vector& to) {
      to.assign(from.column(id), from.column(id + 1));
    };
    answer.value = pass_.values[id];
    copy(pass_.gradients, answer.gradient);
    if (pass_.by_column) copy(pass_.column_values, answer.column_values);
    decide(chain);
  });
}

Sweeps::Sweeps(const Blocks& blocks, const BlockPlan& plan, Posterior& posterior,
               const std::vector<Vector>& starts)
    : blocks_(blocks),
      plan_(plan),
      rows_(posterior.likelihood(), blocks.rows_model, posterior.workers()),
      pass_(Want::kGradient, rows_.dimension(), starts.size()) {
  pass_.by_column = !blocks.model.linear && !blocks.pools.empty();
  if (blocks.model.linear) nests_ = nests_of(blocks, plan);
  for (const Vector& start : starts) chains_.emplace_back(blocks, plan, start);
  for (BlockChain& chain : chains_) all_.push_back(&chain);
  move([](BlockChain& /*chain*/) {}, [](BlockChain& chain) { chain.take(); });
  for (size_t id = 0; id < chains_.size(); ++id) {
    if (!std::isfinite(chains_[id].log_density())) throw impossible_start(id);
  }
}

void Sweeps::iterate(uint32_t seed, uint32_t first_stream, uint32_t iteration) {
  for (uint32_t id = 0; id < chains_.size(); ++id) {
    chains_[id].begin_iteration({seed, first_stream + id, iteration});
  }
  const auto due = [&](uint64_t iterations) { return iterations * plan_.sweeps_in_ten_draws / 10; };
  for (uint64_t done = due(iteration); done < due(iteration + uint64_t{1}); ++done) sweep();
}

void Sweeps::sweep() {
  const auto take = [](BlockChain& chain) { chain.take(); };
  for (BlockChain& chain : chains_) {
    if (blocks_.model.hierarchy.horseshoe) chain.move_horseshoe();
  }
  if (!blocks_.head.empty()) {
    move([](BlockChain& chain) { chain.propose_head(); },
         [](BlockChain& chain) { chain.decide_head(); });
  }
  if (!blocks_.auxiliaries.empty()) {
    move([](BlockChain& chain) { chain.propose_auxiliaries(); },
         [](BlockChain& chain) { chain.decide_auxiliaries(); });
  }
  for (const std::vector<size_t>& nest : nests_) {
    move([&](BlockChain& chain) { chain.draw_nest(nest); }, take);
  }
  for (size_t k = 0; !blocks_.model.linear && k < blocks_.pools.size(); ++k) {
    move([k](BlockChain& chain) { chain.propose_levels(k); },
         [k](BlockChain& chain) { chain.decide_levels(k); });
    move([k](BlockChain& chain) { chain.propose_scales(k); },
         [k](BlockChain& chain) { chain.decide_scales(k); });
    std::vector<BlockChain*> rejected;
    std::copy_if(all_.begin(), all_.end(), std::back_inserter(rejected),
                 [](const BlockChain* chain) { return !chain->has_slopes(); });
    move(
        rejected, [](BlockChain& chain) { chain.propose_to_stay(); }, take);
  }
}

}  // namespace bayesgpu
