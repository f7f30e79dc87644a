#include "sampler/joint/pilot.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sampler/trace.h"

namespace bayesgpu {
namespace {

constexpr uint32_t kJointPilotStream = uint32_t{1} << 31;  // no chain of the run has it
constexpr size_t kJointPilotChains = 4;
constexpr uint32_t kShortRun = 8;  // sweeps
constexpr int kQuadraticRefits = 3;
constexpr uint32_t kMaxLeapfrogs = 64;

// Fresh normals must be taken this often. Trajectories are more even, and so are given up only
// for dear passes or an approximation that is all but exact.
constexpr double kLeastFreshRate = 0.7;
constexpr double kExactFreshRate = 0.97;
constexpr double kCheapWork = 1e5;

constexpr double kLeastTrajectoryRate = 0.75;
constexpr double kMostWildShare = 0.02;

// A multiply-add of a pass is vectorised, and one of a sparse factor is not.
constexpr double kPassAdvantage = 5;

class JointTuner {
 public:
  JointTuner(const Sampling& sampling, Probes probes)
      : sampling_(sampling), posterior_(sampling.posterior), probes_(std::move(probes)) {}

  JointPilot result() {
    if (!refit(Matrix(sampling_.initial.modes.front().point))) return {Refusal::kDearFactor};
    draw_starts();
    plan_.fresh = true;
    plan_.fresh = run(2 * kShortRun).fresh_moves().rate() >=
                  (pass_work() > kCheapWork ? kLeastFreshRate : kExactFreshRate);
    for (int round = 0; !plan_.fresh && round < kQuadraticRefits; ++round) {
      tune_leapfrogs(kShortRun);
      std::vector<Vector> visited;
      run(2 * kShortRun, [&] { visited.insert(visited.begin(), points_.begin(), points_.end()); });
      Matrix points(posterior_.dimension(), visited.size());
      for (size_t p = 0; p < visited.size(); ++p)
        std::copy(visited[p].begin(), visited[p].end(), points.column(p));
      if (!refit(points)) return {Refusal::kDearFactor};
    }
    if (!plan_.fresh && !tune_leapfrogs(3 * kShortRun)) return {Refusal::kNotGaussian};
    const double sweeps = sweeps_per_effective_draw();
    return {Refusal::kNone, std::move(plan_), sweeps, std::move(points_)};
  }

 private:
  double pass_work() const {
    const Extent& extent = sampling_.rows.extent();
    return static_cast<double>(extent.entries * posterior_.model().shape.predictors +
                               20 * extent.rows) /
           kPassAdvantage;
  }

  bool refit(const Matrix& points) {
    plan_.quadratic = measure_quadratic(posterior_, probes_, points, sampling_.spread);
    laplace_ = std::make_unique<Laplace>(posterior_, plan_.quadratic);
    if (!laplace_->is_affordable()) return false;
    plan_.proposal = plan_scale_proposal(*laplace_, posterior_.workers());
    const double affordable = std::max(pass_work(), kCheapWork) / laplace_->multiply_adds();
    plan_.scale_steps = static_cast<uint32_t>(
        std::clamp(affordable, 1.0, static_cast<double>(2 + 2 * laplace_->scale_count())));
    return std::isfinite(Conditional(*laplace_).move_to(plan_.proposal.centre));
  }

  // Draws of the approximation, or else the mode.
  void draw_starts() {
    const size_t count = std::max<size_t>(sampling_.settings.chains, kJointPilotChains);
    const Vector& mode = sampling_.initial.modes.front().point;
    Evaluation starts(Want::kValue, mode.size(), count + 1);
    Conditional conditional(*laplace_);
    for (uint32_t id = 0; id <= count; ++id) {
      RandomStream stream({sampling_.settings.seed, kJointPilotStream + id, 0});
      const bool drawn =
          id < count && std::isfinite(conditional.move_to(plan_.proposal.draw(stream)));
      const Vector point = drawn ? conditional.to_point(laplace_->normals(stream)) : mode;
      std::copy(point.begin(), point.end(), starts.points.column(id));
    }
    posterior_.evaluate(starts);
    // A skewed posterior may be so steep at one that no trajectory could leave it.
    const double lowest = starts.values[count] - 100 - 5 * static_cast<double>(mode.size());
    for (size_t id = 0; id < count; ++id)
      points_.push_back(starts.points.copy_of_column(starts.values[id] > lowest ? id : count));
  }

  const JointChains& run(uint32_t sweeps, const std::function<void()>& after_each = nullptr) {
    chains_ = std::make_unique<JointChains>(sampling_, plan_, *laplace_, points_,
                                            Random{sampling_.settings.seed, kJointPilotStream, 0});
    for (uint32_t sweep = 0; sweep < sweeps; ++sweep) {
      chains_->iterate(++iteration_);
      points_ = chains_->points();
      if (after_each) after_each();
    }
    return *chains_;
  }

  // Returns whether there are enough.
  bool tune_leapfrogs(uint32_t sweeps) {
    for (plan_.leapfrogs = std::max(plan_.leapfrogs / 2, 1U);;) {
      const MoveCount count = run(sweeps).trajectories();
      if (count.rate() >= kLeastTrajectoryRate && count.wild <= kMostWildShare * count.tried)
        return true;
      if (plan_.leapfrogs >= kMaxLeapfrogs) return false;
      plan_.leapfrogs += count.rate() < 0.4 ? plan_.leapfrogs : (plan_.leapfrogs + 1) / 2;
    }
  }

  // It measures for longer where that costs little, and again where the chains mix slowly.
  double sweeps_per_effective_draw() {
    constexpr double kLeastEffectiveDraws = 25;  // of each chain
    const double work = pass_work() * (plan_.fresh ? 1 : 1 + plan_.leapfrogs) +
                        laplace_->multiply_adds() * plan_.scale_steps;
    const double sweeps = std::clamp(5e7 / work, plan_.fresh ? 60.0 : 120.0, 400.0);
    const double first = mixing_over(static_cast<uint32_t>(sweeps));
    if (kLeastEffectiveDraws * first < sweeps) return first;
    return mixing_over(static_cast<uint32_t>(std::min(2 * kLeastEffectiveDraws * first, 1500.0)));
  }

  double mixing_over(uint32_t sweeps) {
    std::vector<Vector> traces(points_.size());
    run(sweeps, [&] {
      for (size_t id = 0; id < traces.size(); ++id)
        add_to_trace(posterior_, points_[id].data(), traces[id]);
    });
    return iterations_per_effective_draw(traces, sweeps, posterior_.workers());
  }

  const Sampling& sampling_;
  Posterior& posterior_;
  Probes probes_;
  JointPlan plan_;
  std::unique_ptr<Laplace> laplace_;
  std::unique_ptr<JointChains> chains_;
  std::vector<Vector> points_;
  uint32_t iteration_ = 0;
};

}  // namespace

JointPilot run_joint_pilot(const Sampling& sampling) {
  std::optional<Probes> probes = laplace_probes(sampling.posterior.model(), sampling.rows);
  if (!probes) return {Refusal::kDearFactor};
  return JointTuner(sampling, std::move(*probes)).result();
}

}  // namespace bayesgpu
