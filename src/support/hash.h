// A 64-bit checksum. It is no defence against forgery.
#pragma once

#include <cstdint>
#include <cstring>

#include "support/matrix.h"

namespace bayesgpu {

// SplitMix64's step (Steele, Lea and Flood 2014). It is one to one in each argument, so a change
// within one word always shows.
constexpr uint64_t hash_word(uint64_t hash, uint64_t word) {
  uint64_t z = (hash ^ word) + 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

// The length, then each word, the last one filled up with zeros.
inline uint64_t hash_bytes(uint64_t hash, const void* memory, size_t count) {
  const auto* bytes = static_cast<const unsigned char*>(memory);
  hash = hash_word(hash, count);
  uint64_t word = 0;
  for (; count >= sizeof word; bytes += sizeof word, count -= sizeof word) {
    std::memcpy(&word, bytes, sizeof word);
    hash = hash_word(hash, word);
  }
  if (count == 0) return hash;
  word = 0;
  std::memcpy(&word, bytes, count);
  return hash_word(hash, word);
}

}  // namespace bayesgpu
