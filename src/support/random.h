// Counter-based random numbers: each is a pure function of where in a run it is used.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "support/matrix.h"

namespace bayesgpu {

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011).
inline std::array<uint32_t, 4> philox(std::array<uint32_t, 4> counter,
                                      std::array<uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * counter[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * counter[2];
    counter = {
        static_cast<uint32_t>(second >> 32) ^ counter[1] ^ key[0], static_cast<uint32_t>(second),
        static_cast<uint32_t>(first >> 32) ^ counter[3] ^ key[1], static_cast<uint32_t>(first)};
    key[0] += 0x9E3779B9;
    key[1] += 0xBB67AE85;
  }
  return counter;
}

// Part of the counter: renumbering these changes the draws of every seed.
enum class Purpose : uint32_t {
  kStart = 0,
  kPilot = 1,
  kMomentum = 2,
  kDirection = 3,
  kJoin = 4,
  kProposal = 5,
  kAccept = 6,
  kRows = 7,
  kJump = 8,
  kBlock = 9,
};

// The first index of a step, where an iteration has several.
constexpr uint64_t step_index(uint32_t step) { return uint64_t{step} << 32; }

// The random numbers of one iteration of one chain.
struct Random {
  static constexpr double kTwoPi = 6.283185307179586;

  uint32_t seed = 0;
  uint32_t chain = 0;
  uint32_t iteration = 0;

  // In the open interval (0, 1).
  double uniform(Purpose purpose, uint64_t index) const { return pair(purpose, index)[0]; }

  // Standard normal, by Box and Muller's transform.
  double normal(Purpose purpose, uint64_t index) const {
    const auto u = pair(purpose, index);
    return std::sqrt(-2 * std::log(u[0])) * std::cos(kTwoPi * u[1]);
  }

  Vector normals(Purpose purpose, size_t count) const {
    Vector result(count);
    for (size_t i = 0; i < count; ++i) result[i] = normal(purpose, i);
    return result;
  }

  // Two at a time, which is twice as quick, from index `first` on.
  void fill_normals(Purpose purpose, uint64_t first, double* out, size_t count) const {
    for (size_t i = 0; i < count; i += 2) {
      const auto u = pair(purpose, first + i / 2);
      const double radius = std::sqrt(-2 * std::log(u[0]));
      out[i] = radius * std::cos(kTwoPi * u[1]);
      if (i + 1 < count) out[i + 1] = radius * std::sin(kTwoPi * u[1]);
    }
  }

  // Two independent uniforms.
  std::array<double, 2> pair(Purpose purpose, uint64_t index) const {
    const auto bits = philox({static_cast<uint32_t>(index), static_cast<uint32_t>(index >> 32),
                              iteration, static_cast<uint32_t>(purpose)},
                             {seed, chain});
    const auto unit = [](uint64_t high, uint64_t low) {
      return (static_cast<double>((high << 32 | low) >> 12) + 0.5) * 0x1p-52;
    };
    return {unit(bits[0], bits[1]), unit(bits[2], bits[3])};
  }
};

}  // namespace bayesgpu
