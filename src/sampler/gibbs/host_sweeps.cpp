// Sweeps whose chains are on the host, wherever the rows are.
#include <algorithm>
#include <iterator>

#include "sampler/gibbs/chain.h"
#include "sampler/gibbs/nest.h"
#include "sampler/gibbs/sweeps.h"

namespace bayesgpu {
namespace {

constexpr size_t kEffectsWorthThreads = 200;

class HostSweeps : public Sweeps {
 public:
  explicit HostSweeps(const SweepJob& job);

  void iterate() override;
  Vector point(size_t id) const override { return chains_[id].point(); }
  double log_density(size_t id) const override { return chains_[id].log_density(); }
  double acceptance(size_t id) const override { return chains_[id].acceptance(); }
  uint64_t passes() const override { return passes_; }

 private:
  // A proposal, a pass over the rows, and what follows from it: for these chains, or for all.
  template <class Propose, class Decide>
  void move(const std::vector<BlockChain*>& movers, Propose propose, Decide decide);
  template <class Propose, class Decide>
  void move(Propose propose, Decide decide) {
    move(all_, propose, decide);
  }

  void sweep();

  SweepJob job_;
  const Blocks& blocks_;
  std::vector<std::vector<size_t>> nests_;  // of a linear model
  Posterior rows_;
  std::vector<BlockChain> chains_;
  std::vector<BlockChain*> all_;
  Evaluation pass_;
  uint64_t passes_ = 0;
};

template <class Propose, class Decide>
void HostSweeps::move(const std::vector<BlockChain*>& movers, Propose propose, Decide decide) {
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

HostSweeps::HostSweeps(const SweepJob& job)
    : job_(job),
      blocks_(job.blocks),
      rows_(job.sampling.posterior.likelihood(), blocks_.rows_model, job.sampling.context.workers),
      pass_(Want::kGradient, rows_.dimension(), job.starts.size()) {
  pass_.by_column = !blocks_.model.linear && !blocks_.pools.empty();
  if (blocks_.model.linear) nests_ = nests_of(blocks_, job.plan);
  for (Vector& start : job_.starts) chains_.emplace_back(blocks_, job.plan, std::move(start));
  for (BlockChain& chain : chains_) all_.push_back(&chain);
  move([](BlockChain& /*chain*/) {}, [](BlockChain& chain) { chain.take(); });
}

void HostSweeps::iterate() {
  for (uint32_t id = 0; id < chains_.size(); ++id) {
    chains_[id].begin_iteration({job_.sampling.settings.seed, job_.first_stream + id, job_.first});
  }
  for (uint64_t done = 0; done < job_.sweeps_in(job_.first); ++done) sweep();
  ++job_.first;
}

void HostSweeps::sweep() {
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

}  // namespace

std::unique_ptr<Sweeps> host_sweeps(const SweepJob& job) {
  return std::make_unique<HostSweeps>(job);
}

}  // namespace bayesgpu
