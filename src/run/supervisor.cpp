#include "run/supervisor.h"

#include <new>
#include <utility>

#include "run/audit.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr double kAuditShare = 0.005;  // of the time

class Supervisor {
 public:
  Supervisor(const Sampling& sampling, Sampler& sampler, RunState& run_state)
      : sampling_(sampling),
        sampler_(sampler),
        context_(sampling.context),
        run_state_(run_state),
        earlier_passes_(run_state.chains().passes) {}

  void run() {
    double due = now() + sampling_.settings.save_every;
    while (step()) {
      if (now() < due) continue;
      settle(now() >= next_audit_);
      due = now() + sampling_.settings.save_every;
    }
    settle(true);
    context_.timeline.end_phase("sampling");
  }

 private:
  double now() const { return context_.timeline.now(); }

  bool step() {
    try {
      if (!sampler_.advance()) return false;
      show();
      return true;
    } catch (const DeviceError&) {
      note();
      audit_with(nullptr);
      throw;
    } catch (const std::bad_alloc&) {
      throw;  // a chain may be half way through a change
    } catch (...) {
      note();
      throw;
    }
  }

  void show() {
    const uint32_t warmup = sampling_.initial.warmup.iterations;
    context_.workers.check_interrupt();
    if (context_.on_progress) {
      context_.on_progress(
          {sampler_.iterations(), warmup, warmup + sampling_.settings.iter_sampling});
    }
  }

  void note() {
    run_state_.note({sampler_.state(), earlier_passes_ + sampler_.passes(),
                     sampling_.settings.is_single() || run_state_.chains().single,
                     !sampling_.settings.uses_device()});
  }

  void settle(bool with_audit) {
    note();
    if (with_audit && sampling_.settings.uses_device()) audit_with(&sampling_.whitened);
    run_state_.start_saving();
  }

  void audit_with(Density* device) {
    const double start = now();
    audit(run_state_, sampling_.rows, sampling_.posterior.model(), context_.workers, device,
          turn_++);
    next_audit_ = now() + (now() - start) / kAuditShare;
  }

  const Sampling& sampling_;
  Sampler& sampler_;
  const FitContext& context_;
  RunState& run_state_;
  uint64_t earlier_passes_;
  size_t turn_ = 0;
  double next_audit_ = 0;
};

}  // namespace

void supervise(const Sampling& sampling, Sampler& sampler, RunState& run_state) {
  if (!run_state.started())
    run_state.begin(sampling.initial, {sampler.state(), 0, sampling.settings.is_single()});
  Supervisor(sampling, sampler, run_state).run();
}

}  // namespace bayesgpu
