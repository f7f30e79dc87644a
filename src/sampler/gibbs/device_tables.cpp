#include "sampler/gibbs/device_tables.h"

#include <algorithm>
#include <numeric>

#include "likelihood/response_table.h"
#include "sampler/gibbs/scales.h"

namespace bayesgpu {
namespace {

// One work-group adds up a pool's levels, within a launch's time. Places are counted in 32 bits.
constexpr size_t kMaxDeviceEffects = 500000;

int narrow(size_t value) { return static_cast<int>(value); }

// Returns where they start.
template <class T>
int append(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
  return narrow(all.size() - more.size());
}

void append_prior(Vector& plan, const Prior& prior) {
  append(plan, {static_cast<double>(prior.distribution), prior.location, prior.rate, prior.shape});
}

bool kernels_suffice(const SweepJob& job) {
  const Model& model = job.blocks.model;
  const std::vector<size_t>& logarithms = job.sampling.posterior.parameters().logarithms();
  const auto is_wide = [](const Pool& pool) { return pool.width > MAX_POOL_WIDTH; };
  const auto is_nested = [](const PoolPlan& pool) { return !pool.couplings.empty(); };
  const auto is_positive = [&](size_t j) { return j < model.shape.coefficients(); };
  const auto any = [](const auto& all, auto is) { return std::any_of(all.begin(), all.end(), is); };
  return !model.hierarchy.horseshoe && model.hierarchy.effects <= kMaxDeviceEffects &&
         job.blocks.pools.size() <= MAX_POOLS && !any(job.blocks.pools, is_wide) &&
         !any(job.plan.pools, is_nested) && !any(logarithms, is_positive);
}

void add_own_parameters(const Parameters& parameters, opencl::ChainTables& tables) {
  const std::vector<size_t>& places = parameters.own_places();
  const auto own_index = [&](size_t place) {
    return static_cast<size_t>(std::lower_bound(places.begin(), places.end(), place) -
                               places.begin());
  };
  std::vector<opencl::OwnParameter> own;
  tables.layout.priors = narrow(tables.plan.size());
  for (const size_t j : places) {
    own.push_back({narrow(j), 0, 0, 0});
    append_prior(tables.plan, parameters.prior(j));
  }
  for (const Parameters::Anchor& anchor : parameters.anchors()) {
    Vector form;
    parameters.for_each_prior_term(anchor, [&](size_t, double factor) { form.push_back(factor); });
    own[own_index(anchor.index)] = {narrow(anchor.index), narrow(own_index(anchor.slopes)),
                                    narrow(form.size()), append(tables.plan, form)};
  }
  for (const opencl::OwnParameter& one : own)
    append(tables.places, {one.place, one.first, one.count, one.form});
}

// The starts count from the first of them.
std::vector<int> children_of(const Pool& inner, size_t outer_levels) {
  std::vector<int> lists(outer_levels + 1 + inner.levels);
  lists[0] = narrow(outer_levels + 1);
  for (const uint32_t level : inner.parent_levels) ++lists[level + 1];
  std::partial_sum(&lists[0], &lists[outer_levels] + 1, &lists[0]);
  std::vector<int> next = lists;
  for (size_t j = 0; j < inner.levels; ++j)
    lists[static_cast<size_t>(next[inner.parent_levels[j]]++)] = narrow(j);
  return lists;
}

void add_pool(const SweepJob& job, size_t k, opencl::ChainTables& tables) {
  const Hierarchy& hierarchy = job.blocks.model.hierarchy;
  const Pool& pool = hierarchy.pools[k];
  const PoolPlan& own = job.plan.pools[k];
  opencl::PoolLayout& out = tables.layout.pool[k];
  Vector& plan = tables.plan;
  out.first = narrow(pool.first);
  out.column = narrow(pool.first % job.blocks.model.shape.columns);
  out.levels = narrow(pool.levels);
  out.width = narrow(pool.width);
  out.first_hyper = narrow(pool.first_hyper);
  out.hypers = narrow(hyper_count(pool));
  out.priors = narrow(plan.size());
  for (const GroupTerm& term : pool.terms) {
    out.term_widths[out.terms] = narrow(term.width);
    out.is_joint[out.terms++] = term.joint ? 1 : 0;
    for (size_t a = 0; a < term.width; ++a) append_prior(plan, term.priors[term.joint ? 0 : a]);
  }
  out.scales = append(plan, pool.scales);
  out.numbers = append(plan, own.numbers);
  out.follow = append(plan, own.follow);
  out.forms = append(plan, own.forms);
  out.collapsed_steps = append(plan, own.collapsed_steps);
  out.centred_steps = append(plan, own.centred_steps);
  out.parent_steps = append(plan, own.parent_steps);
  out.parent = -1;
  if (const auto parent = exchange_partner(hierarchy, k)) {
    out.parent = narrow(*parent);
    std::transform(pool.parent_effects.begin(), pool.parent_effects.end(), out.parent_effects,
                   narrow);
    out.children = append(tables.places, children_of(pool, hierarchy.pools[*parent].levels));
  }
}

void add_states(const SweepJob& job, opencl::ChainTables& tables) {
  const Blocks& blocks = job.blocks;
  opencl::ChainLayout& layout = tables.layout;
  const size_t own = blocks.head.size() + blocks.auxiliaries.size();
  size_t scratch = 3 * static_cast<size_t>(layout.table_size);
  for (const Pool& pool : blocks.pools)
    scratch = std::max(scratch, pool.size() * (pool.width + 1) + 2 * pool.levels);
  size_t size = sizeof(opencl::ChainScalars) / sizeof(double);
  const auto room = [&](size_t count) { return narrow((size += count) - count); };
  layout.now = room(blocks.model.dimension());
  layout.next = room(blocks.model.dimension());
  layout.natural = room(own);
  layout.gradients = room(2 * own);
  layout.precisions = room((blocks.pools.size() + 1) * static_cast<size_t>(POOL_CELLS));
  layout.pool_sums = room(blocks.pools.size() * (blocks.head.size() + 1));
  layout.factor = room(blocks.directions() * blocks.directions());
  layout.vectors = room(3 * (blocks.directions() + blocks.model.shape.auxiliaries));
  layout.scratch = room(scratch);
  layout.state_size = narrow(size);
  tables.states.resize(size * job.starts.size());
  for (size_t id = 0; id < job.starts.size(); ++id) {
    std::copy(job.starts[id].begin(), job.starts[id].end(), &tables.states[id * size] + layout.now);
  }
}

}  // namespace

std::optional<opencl::ChainTables> chain_tables(const SweepJob& job, const Data& data) {
  if (data.family.composition || !kernels_suffice(job)) return std::nullopt;
  const Model& model = job.blocks.model;
  opencl::ChainTables tables;
  opencl::ChainLayout& layout = tables.layout;
  layout.power = model.hierarchy.power;
  layout.log_dispersion = job.plan.log_dispersion;
  layout.weight = data.total_weight();
  layout.head_tolerance = kHeadTolerance;
  layout.chains = narrow(job.starts.size());
  layout.dimension = narrow(model.dimension());
  layout.coefficients = narrow(model.shape.coefficients());
  layout.own = narrow(job.blocks.head.size() + job.blocks.auxiliaries.size());
  layout.head = narrow(job.blocks.head.size());
  layout.linear = model.linear ? 1 : 0;
  layout.dispersion = narrow(model.hierarchy.dispersion);
  layout.pools = narrow(job.blocks.pools.size());
  add_own_parameters(job.sampling.posterior.parameters(), tables);
  layout.head_curvature = append(tables.plan, job.plan.head_curvature);
  layout.auxiliary_curvature = append(tables.plan, job.plan.auxiliary_curvature);
  if (data.family.has_tabulated_terms()) {
    const ResponseTable table = tabulate_response(data);
    layout.table_size = narrow(table.values.size());
    layout.table = append(tables.plan, table.values);
    append(tables.plan, table.weights);
  }
  for (size_t k = 0; k < job.blocks.pools.size(); ++k) add_pool(job, k, tables);
  add_states(job, tables);
  return tables;
}

}  // namespace bayesgpu
