#include "model/stored_factor.h"

#include "model/cholesky.h"

namespace bayesgpu {

void transfer(Reader& reader, SharedFactor& factor) {
  FactorKind kind{};
  reader(kind);
  if (kind == FactorKind::kCholesky) {
    const auto cholesky = std::make_shared<Cholesky>();
    reader(*cholesky);
    reader.require(cholesky->size() == reader.dimension());
    factor = cholesky;
    return;
  }
  reader.require(kind <= FactorKind::kLowRank);
  factor = kind == FactorKind::kBordered ? read_bordered(reader) : read_low_rank(reader);
}

}  // namespace bayesgpu
