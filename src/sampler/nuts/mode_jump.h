// Exact jumps between the modes of a density (Pompe, Holmes and Latuszynski 2020).
//
// Each mode k has coordinates z in which it is about standard normal, and a share w_k(x) of every
// point x, with the shares adding up to 1. The joint density p(x) w_k(x) thus has p as its margin.
// An iteration draws k given x, proposes another k at the same z, and then runs NUTS in z. So one
// step size suits modes of any width, and a chain's state is still x alone.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sampler/nuts/trajectory.h"

namespace bayesgpu {

// x = centre + to_point z.
struct ModeCoordinates {
  Vector centre;
  Matrix to_point;  // this and its inverse are empty for the identity
  Matrix to_local;
  double log_volume = 0;                                                 // of to_point
  double share = 0;                                                      // of the mass, roughly
  std::shared_ptr<const std::vector<Constraint>> constraints = nullptr;  // in z
};

using ModeList = std::vector<ModeCoordinates>;

// A chain's go-between: it is asked about z, and asks the density about x.
class ModeJumper {
 public:
  explicit ModeJumper(std::shared_ptr<const ModeList> modes) : modes_(std::move(modes)) {}

  const Vector& next_point() const { return point_; }
  const ModeCoordinates& mode() const { return (*modes_)[mode_]; }

  // An iteration starts with begin(). Then jump() takes the answers at next_point(), until it
  // returns the sample in z from which a trajectory is to start.
  void begin(const Vector& point);
  std::optional<Sample> jump(double log_density, const double* gradient, Random random);
  bool is_proposing() const { return held_.has_value(); }

  // Within a trajectory: where it is, and the joint density there from the answer at next_point().
  void move_to(const Vector& local);
  Sample joint(double log_density, const double* gradient) const;

  // The position and the log density in x.
  Sample marginal(Sample sample) const;

 private:
  double proposal_chance(size_t mode) const;

  std::shared_ptr<const ModeList> modes_;
  size_t mode_ = 0;
  Vector local_;
  Vector point_;
  size_t held_mode_ = 0;  // these two are where the chain stands while it proposes
  std::optional<Sample> held_;
};

}  // namespace bayesgpu
