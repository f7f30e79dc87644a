#include "sampler/independence/chains.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/errors.h"

namespace bayesgpu {

bool SubsampledStep::suits(const Vector& from, const Vector& to) const {
  return std::sqrt(std::max(dot(from, from), dot(to, to))) <= remainders.radius() &&
         remainders.rows_to_read(from, to) <= max_rows;
}

IndependenceState first_state(Density& density, const Proposal& proposal, const Matrix& starts) {
  Evaluation first(Want::kValue, starts);
  density.evaluate(first);
  IndependenceState state;
  for (size_t id = 0; id < starts.columns(); ++id) {
    if (!std::isfinite(first.values[id])) throw impossible_start(id);
    const Vector start = starts.copy_of_column(id);
    state.chains.push_back({start, first.values[id], proposal.log_density(start)});
  }
  return state;
}

IndependenceChains::IndependenceChains(Density& density, Proposal proposal,
                                       const IndependenceSettings& settings,
                                       IndependenceState state, Workers& workers)
    : density_(density),
      proposal_(std::move(proposal)),
      settings_(settings),
      workers_(workers),
      settled_(std::move(state)),
      batch_(Want::kValue, proposal_.dimension(), settled_.chains.size()) {
  for (size_t id = 0; id < batch_.count(); ++id) {
    const Vector& position = settled_.chains[id].position;
    std::copy(position.begin(), position.end(), batch_.points.column(id));
  }
  batch_density().evaluate(batch_);
  for (size_t id = 0; id < batch_.count(); ++id)
    settled_.chains[id].log_density = batch_.values[id];
}

uint32_t IndependenceChains::iterations() const {
  return static_cast<uint32_t>(settled_.chains[0].steps / settings_.steps_per_draw);
}

bool IndependenceChains::advance(const OnIteration& on_iteration,
                                 const std::function<void()>& finish) {
  first_step_ = settled_.chains[0].steps;
  const uint64_t left = uint64_t{settings_.iterations} * settings_.steps_per_draw - first_step_;
  if (left == 0) return false;
  chains_ = settled_.chains;
  weights_ = settled_.weights;
  propose(std::clamp<uint64_t>(settings_.points_at_once / chains_.size(), 1, left));
  do {
    workers_.for_each(chains_.size(), [&](size_t id, size_t) { walk(id, on_iteration); });
  } while (take_ordinary_steps(on_iteration));
  finish();
  std::swap(settled_.chains, chains_);
  std::swap(settled_.weights, weights_);
  return true;
}

IndependenceChains::Step IndependenceChains::step_of(size_t id, uint64_t steps) const {
  const auto iteration = static_cast<uint32_t>(steps / settings_.steps_per_draw);
  return {{settings_.seed, static_cast<uint32_t>(id), iteration},
          static_cast<uint32_t>(steps % settings_.steps_per_draw),
          id * (end_step_ - first_step_) + (steps - first_step_)};
}

void IndependenceChains::propose(size_t steps) {
  constexpr size_t kPointsPerTask = 32;
  end_step_ = first_step_ + steps;
  batch_.points.reset(proposal_.dimension(), steps * chains_.size());
  log_proposals_.resize(batch_.count());
  workers_.for_ranges(batch_.count(), kPointsPerTask, [&](size_t first, size_t end) {
    for (size_t p = first; p < end; ++p) {
      const Step step = step_of(p / steps, first_step_ + p % steps);
      log_proposals_[p] = proposal_.draw(step.random, step.number, batch_.points.column(p));
    }
  });
  batch_density().evaluate(batch_);
  if (settings_.subsampled != nullptr) return;
  ++passes_;
  // Step by step, so that the order does not depend on the batch's size.
  for (size_t step = 0; step < steps; ++step) {
    for (size_t p = step; p < batch_.count(); p += steps) {
      weights_.add(batch_.values[p] - log_proposals_[p]);
    }
  }
}

// To the end of the batch, or to a step that needs all the rows read.
void IndependenceChains::walk(size_t id, const OnIteration& on_iteration) {
  IndependenceChain& chain = chains_[id];
  while (chain.steps < end_step_) {
    const Step step = step_of(id, chain.steps);
    double log_ratio = batch_.values[step.column] - chain.log_density;
    if (const SubsampledStep* subsampled = settings_.subsampled) {
      const Vector to = batch_.points.copy_of_column(step.column);
      if (!subsampled->suits(chain.position, to)) return;
      log_ratio +=
          subsampled->remainders.log_correction(chain.position, to, step.random, step.number);
      chain.rows_read += subsampled->remainders.rows_to_read(chain.position, to);
    } else {
      ++chain.ordinary_steps;
    }
    decide(id, log_ratio, on_iteration);
  }
}

// One for each chain that waits for it. Returns false if none does.
bool IndependenceChains::take_ordinary_steps(const OnIteration& on_iteration) {
  std::vector<size_t> waiting;
  for (size_t id = 0; id < chains_.size(); ++id) {
    if (chains_[id].steps < end_step_) waiting.push_back(id);
  }
  if (waiting.empty()) return false;
  const size_t dimension = proposal_.dimension();
  Evaluation pairs(Want::kValue, dimension, 2 * waiting.size());
  for (size_t i = 0; i < waiting.size(); ++i) {
    const IndependenceChain& chain = chains_[waiting[i]];
    const size_t column = step_of(waiting[i], chain.steps).column;
    std::copy_n(chain.position.data(), dimension, pairs.points.column(2 * i));
    std::copy_n(batch_.points.column(column), dimension, pairs.points.column(2 * i + 1));
  }
  density_.evaluate(pairs);
  ++passes_;
  for (size_t i = 0; i < waiting.size(); ++i) {
    ++chains_[waiting[i]].ordinary_steps;
    decide(waiting[i], pairs.values[2 * i + 1] - pairs.values[2 * i], on_iteration);
  }
  return true;
}

void IndependenceChains::decide(size_t id, double log_density_ratio,
                                const OnIteration& on_iteration) {
  IndependenceChain& chain = chains_[id];
  const Step step = step_of(id, chain.steps);
  const double log_ratio = log_density_ratio + chain.log_proposal - log_proposals_[step.column];
  const double chance = std::isfinite(log_ratio) ? std::exp(std::min(log_ratio, 0.0)) : 0;
  if (step.random.uniform(Purpose::kAccept, step.number) < chance) {
    std::copy_n(batch_.points.column(step.column), chain.position.size(), chain.position.data());
    chain.log_density = batch_.values[step.column];
    chain.log_proposal = log_proposals_[step.column];
    ++chain.moves;
    chain.rejections = 0;
  } else {
    chain.longest_rejections = std::max(chain.longest_rejections, ++chain.rejections);
  }
  chain.chance_sum += chance;
  if (++chain.steps % settings_.steps_per_draw != 0) return;
  const double accept_stat = std::exchange(chain.chance_sum, 0) / settings_.steps_per_draw;
  on_iteration(id, step.random.iteration, chain, accept_stat);
}

}  // namespace bayesgpu
