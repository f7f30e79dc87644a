// Proposals of a hierarchical model's scales, from the profiles of Laplace's marginal.
#pragma once

#include "init/laplace_search.h"
#include "support/random_stream.h"

namespace bayesgpu {

// A density whose logarithm is linear between its knots. It ends at the outer two.
struct Profile {
  Vector knots;
  Vector heights;  // logarithms
  Vector masses;   // up to each knot

  double log_density(double x) const;
  double quantile(double share) const;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.knots, self.heights, self.masses);
    archive.require(self.knots.size() > 1 && self.heights.size() == self.knots.size() &&
                    self.masses.size() == self.knots.size());
  }
};

// Along its axes, the scales are about independent, each with an sd of about 1.
struct ScaleProposal {
  Vector centre;
  std::vector<Vector> axes;
  std::vector<Vector> duals;  // each gives a change's coordinate on its axis
  std::vector<Profile> profiles;

  // Changes the scales, and returns the log of the way back's density over that of the way there.
  // Some axes are drawn from their profiles or, in a `local` move, the scales take a random walk.
  double propose(bool local, RandomStream& stream, Vector& scales) const;

  Vector draw(RandomStream& stream) const;
  bool has_size(size_t count) const;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.centre, self.axes, self.duals, self.profiles);
  }
};

ScaleProposal plan_scale_proposal(const Laplace& laplace, Workers& workers);

}  // namespace bayesgpu
