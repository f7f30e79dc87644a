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
  Supervisor(const Sampling& sampling, const Stepper& stepper)
      : sampling_(sampling),
        stepper_(stepper),
        context_(sampling.context),
        run_state_(sampling.run_state),
        warming_(!sampling.initial.independence) {}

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
      if (!stepper_.advance()) return false;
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
    const uint32_t done = stepper_.iterations();
    const uint32_t warmup = sampling_.initial.warmup.iterations;
    if (warming_ && done >= warmup) {
      context_.timeline.end_phase("warmup");
      warming_ = false;
    }
    context_.workers.check_interrupt();
    if (context_.on_progress) {
      context_.on_progress({done, warmup, warmup + sampling_.settings.iter_sampling});
    }
  }

  void note() {
    ChainStates chains = stepper_.chains();
    chains.single = sampling_.settings.is_single() || run_state_.chains().single;
    chains.trusted = !sampling_.settings.uses_device();
    run_state_.note(std::move(chains));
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
  const Stepper& stepper_;
  const FitContext& context_;
  RunState& run_state_;
  bool warming_;
  size_t turn_ = 0;
  double next_audit_ = 0;
};

}  // namespace

void supervise(const Sampling& sampling, const Stepper& stepper) {
  Supervisor(sampling, stepper).run();
}

}  // namespace bayesgpu
