#include "run/audit.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "model/posterior.h"
#include "placement/verify.h"
#include "run/coordinates.h"
#include "sampler/recorder.h"
#include "support/errors.h"
#include "support/random.h"

namespace bayesgpu {
namespace {

constexpr size_t kAuditedChains = 4;

// An error in the log density that no posterior would show. Single precision's rounding may have an
// sd of 0.01.
constexpr double kHarmlessInDouble = 1e-3;
constexpr double kHarmlessInSingle = 0.1;

constexpr double kRoundingMargin = 100;
constexpr size_t kNudges = 7;

// The host's density at some whitened points.
class HostDensity {
 public:
  HostDensity(Rows& rows, const Model& model, const RunState& run_state, const Matrix& points,
              Workers& workers)
      : single_(run_state.chains().single),
        weight_(rows.extent().weight),
        likelihood_(rows.exact()),
        posterior_(*likelihood_, model, workers),
        coordinates_(posterior_, run_state.initialisation(), workers),
        wanted_(Want::kValue, points) {
    coordinates_.whitened.evaluate(wanted_);
  }

  void compare(size_t p, double given) {
    const double wanted = wanted_.values[p];
    // Beside a constraint, rounding decides whether a point is possible.
    if (!std::isfinite(wanted)) return;
    const double allowed = (single_ ? kHarmlessInSingle : kHarmlessInDouble) +
                           kRoundingMargin * resolution() * (std::abs(wanted) + weight_);
    const double error = std::abs(given - wanted);
    if (error <= allowed || error <= allowed + kRoundingMargin * sensitivity(p)) return;
    std::ostringstream message;
    message.precision(12);
    message << "it gave a draw the log density " << given << " where the host gives " << wanted;
    throw DeviceError(message.str());
  }

 private:
  double resolution() const { return single_ ? kSingleResolution : kDoubleResolution; }

  // How far the host's own value moves when the parameters do by the device's rounding. It is large
  // where a model fits almost exactly, and residuals are small differences of large numbers.
  double sensitivity(size_t p) {
    Matrix point(wanted_.points.copy_of_column(p));
    coordinates_.whitened.restore(point);
    const Matrix natural = posterior_.natural(point);
    const double rounding = single_ ? 0x1p-23 : 0x1p-52;
    Evaluation nudged(Want::kValue, natural.rows(), kNudges + 1);
    for (uint32_t n = 0; n < nudged.count(); ++n) {
      for (size_t j = 0; j < natural.rows(); ++j) {
        const double nudge = n == 0 ? 0 : Random{0, 0, n}.normal(Purpose::kPilot, j);
        nudged.points(j, n) = natural(j, 0) * (1 + nudge * rounding);
      }
    }
    likelihood_->evaluate(nudged);
    double largest = 0;
    for (const double value : nudged.values) {
      largest = std::max(largest, std::abs(value - nudged.values[0]));
    }
    return largest;
  }

  bool single_;
  double weight_;
  std::unique_ptr<Likelihood> likelihood_;
  Posterior posterior_;
  Coordinates coordinates_;
  Evaluation wanted_;
};

}  // namespace

void audit(RunState& run_state, Rows& rows, const Model& model, Workers& workers, Density* device,
           size_t turn) {
  ChainStates chains = run_state.chains();
  const SamplerState& sampler = *chains.sampler;
  Evaluation fresh(Want::kValue, model.dimension(), std::min(sampler.chains(), kAuditedChains));
  Vector held;
  for (size_t p = 0; p < fresh.count(); ++p) {
    const ChainPosition chain = sampler.position((turn * kAuditedChains + p) % sampler.chains());
    std::copy(chain.point.begin(), chain.point.end(), fresh.points.column(p));
    held.push_back(chain.log_density);
  }
  try {
    if (device != nullptr) device->evaluate(fresh);
    HostDensity host(rows, model, run_state, fresh.points, workers);
    for (size_t p = 0; p < fresh.count(); ++p) {
      if (sampler.has_exact_densities() && !std::isnan(held[p])) host.compare(p, held[p]);
      if (device != nullptr) host.compare(p, fresh.values[p]);
    }
  } catch (const DeviceError&) {
    run_state.roll_back();
    throw;
  }
  chains.trusted = true;
  run_state.note(std::move(chains));
}

double stored_noise(const RunState& run_state, const FitSettings& settings, Rows& rows,
                    const Model& model, Workers& workers) {
  const uint32_t warmup = run_state.initialisation().warmup.iterations;
  const size_t kept = ceil_div(std::max(run_state.slowest(), warmup) - warmup, settings.thin);
  const auto likelihood = rows.exact();
  Posterior posterior(*likelihood, model, workers);
  StoredDraws draws = spaced_draws(run_state.store(), settings, posterior, kept, kPilotPoints);
  Evaluation ours(Want::kValue, std::move(draws.points));
  posterior.evaluate(ours);
  return error_spread(draws.log_densities, ours.values);
}

}  // namespace bayesgpu
