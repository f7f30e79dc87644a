// The joint sampler's chains, which take each move together and so share its pass over the rows.
// docs/smooths.md explains the moves.
#pragma once

#include <array>
#include <memory>

#include "sampler/joint/scale_proposal.h"
#include "sampler/sampler.h"

namespace bayesgpu {

struct JointPlan {
  Quadratic quadratic;
  ScaleProposal proposal;
  uint32_t scale_steps = 1;  // under Laplace's marginal, for one proposal
  uint32_t leapfrogs = 2;
  bool fresh = false;  // most sweeps propose new normals with the scales, and take no gradient
  uint32_t sweeps_in_ten_draws = 10;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.quadratic, self.proposal, self.scale_steps, self.leapfrogs, self.fresh,
            self.sweeps_in_ten_draws);
    archive.require(self.leapfrogs > 0);
  }
};

struct MoveCount {
  double tried = 0;
  double taken = 0;
  double wild = 0;  // trajectories whose energy was far off

  double rate() const { return tried > 0 ? taken / tried : 1; }
};

// A chain is only its point: all else is computed from that, so a resumed run gives the same draws.
class JointChains {
 public:
  // The plan and its Laplace must outlive it. Chain `id` has the random numbers of `first.chain +
  // id`. Throws ModelError if the density is not finite at a start.
  JointChains(const Sampling& sampling, const JointPlan& plan, const Laplace& laplace,
              const std::vector<Vector>& starts, Random first);

  void iterate(uint32_t iteration);

  std::vector<Vector> points() const;
  double log_density(size_t id) const { return chains_[id].here.log_density; }
  double acceptance(size_t id) const { return chains_[id].moves.rate(); }  // in that iteration
  uint64_t passes() const { return passes_; }

  // Over all chains and iterations.
  const MoveCount& fresh_moves() const { return counts_[kFresh]; }
  const MoveCount& scale_moves() const { return counts_[kScales]; }
  const MoveCount& trajectories() const { return counts_[kTrajectory]; }

 private:
  enum Move : uint8_t { kFresh, kScales, kTrajectory };

  struct Place {
    Vector point;
    Vector normals;
    Vector gradient;
    double log_density = 0;
  };

  struct Chain {
    std::array<std::unique_ptr<Conditional>, 3> at;  // its scales, a proposal's, and a spare
    Place here;
    Place there;
    RandomStream stream;
    Vector momentum;
    double angle = 0;
    double energy = 0;
    bool taken = false;
    MoveCount moves;
  };

  template <class Task>
  void for_each_chain(Task task);
  void evaluate(Want want, Place Chain::*place);
  void know_density(Want want);
  bool propose_scales(Chain& chain, bool local) const;
  void move_scales(Move move);
  void move_normals();
  void tally(Move move);

  Posterior& posterior_;
  const JointPlan& plan_;
  const Laplace& laplace_;
  Random first_;
  std::vector<Chain> chains_;
  Evaluation evaluation_;
  Want fresh_want_;
  std::optional<Want> known_;  // a device's values may round otherwise beside a gradient
  std::array<MoveCount, 3> counts_;
  uint64_t passes_ = 0;
};

}  // namespace bayesgpu
