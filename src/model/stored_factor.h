// Factors in a checkpoint.
#pragma once

#include "model/factor.h"
#include "support/archive.h"

namespace bayesgpu {

// Each factor writes this first.
enum class FactorKind : uint8_t { kCholesky = 0, kBordered = 1, kLowRank = 2 };

inline void transfer(Writer& writer, const SharedFactor& factor) { factor->write(writer); }
void transfer(Reader& reader, SharedFactor& factor);

// These read what follows the kind.
SharedFactor read_bordered(Reader& reader);
SharedFactor read_low_rank(Reader& reader);

}  // namespace bayesgpu
