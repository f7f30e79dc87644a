// A likelihood that answers on a thread of its own, so that several devices work at once.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <thread>

#include "likelihood/likelihood.h"
#include "support/workers.h"

namespace bayesgpu {

// submit() alone starts only a device's first launch, and none of a curvature.
class Background : public Likelihood {
 public:
  using Maker = std::function<std::unique_ptr<Likelihood>(Workers&)>;

  // `make` runs on the caller's thread, with workers of its own. Only the upload needs their
  // threads, and a process may hold thousands of shards.
  Background(const Maker& make, Workers& caller)
      : caller_(caller), workers_(caller.size(), [this] { poll(); }), inner_(make(workers_)) {
    workers_.go_alone();
  }

  ~Background() override { abandon(); }

  Shape shape() const override { return inner_->shape(); }
  double resolution() const override { return inner_->resolution(); }

  void submit(const Evaluation& evaluation) override {
    abandon();
    own_.want = evaluation.want;
    own_.row_curvature = evaluation.row_curvature;
    own_.by_column = evaluation.by_column;
    own_.points = evaluation.points;
    work_ = std::async(std::launch::async, [this] { inner_->evaluate(own_); });
  }

  void await(Evaluation& evaluation) override {
    do {
      caller_.check_interrupt();
    } while (work_.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready);
    work_.get();
    evaluation.add_answer(own_);
  }

 private:
  struct Abandoned {};

  void poll() const {
    if (std::this_thread::get_id() == home_) caller_.check_interrupt();
    if (abandoned_) throw Abandoned();
  }

  // Work is left over when another part has failed, or the user has interrupted.
  void abandon() {
    abandoned_ = true;
    if (work_.valid()) work_.wait();
    abandoned_ = false;
  }

  Workers& caller_;
  std::thread::id home_ = std::this_thread::get_id();
  std::atomic<bool> abandoned_{false};
  Workers workers_;
  std::unique_ptr<Likelihood> inner_;
  Evaluation own_;
  std::future<void> work_;
};

}  // namespace bayesgpu
