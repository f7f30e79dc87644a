// A composite family over a tile. See tile_loops.h for how it is included.

// As one function, which then keeps no slopes.
__attribute__((flatten, noinline)) static real composite_value(const Composition* c,
                                                               const Case& x) {
  SlotTerms terms;
  composite_terms(c, &x, false, &terms);
  return terms.value;
}

// As a FamilyLoop. `x` has the auxiliary parameters.
static void composite_loop(const Chunk& chunk, size_t tile, const TileJob& job, Case& x,
                           TileColumn* eta, Tally& tally, real* auxiliary_slopes) {
  const Composition* c = chunk.composition;
  const TileColumn* fields = tile_at(chunk, tile + 1) - chunk.fields;
  for (size_t v = 0; v < kVectors; v += kBundle) {
    x.y = load(job.y + v);
    for (size_t a = 0; a < chunk.shape.predictors; ++a) x.eta[a] = load(eta[a * kPointsAtOnce] + v);
    for (size_t f = 0; f < chunk.fields; ++f) x.fields[f] = load(fields[f] + v);
    if (job.request != nullptr) {
      const auto a = static_cast<int>(job.request->a);
      store(composite_curvature(c, &x, a, static_cast<int>(job.request->b)), *eta + v);
      continue;
    }
    SlotTerms terms;
    if (job.with_slopes) {
      composite_terms(c, &x, true, &terms);
    } else {
      terms.value = composite_value(c, x);
    }
    const real weight = job.weights != nullptr ? load(job.weights + v) : 1;
    tally.value = tally.value + weight * terms.value;
    if (job.row_values != nullptr) store(weight * terms.value, job.row_values + v);
    for (int slot = 0; job.with_slopes && slot < SLOT_COUNT; ++slot) {
      if (c->predictor[slot] >= 0) {
        const auto a = static_cast<size_t>(c->predictor[slot]);
        store(weight * terms.slopes[slot], eta[a * kPointsAtOnce] + v);
      } else if (c->auxiliary[slot] >= 0) {
        real& sum = auxiliary_slopes[c->auxiliary[slot]];
        sum = sum + weight * terms.slopes[slot];
      }
    }
  }
}
