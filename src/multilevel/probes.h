// Which differences of the gradient give the whole curvature of a hierarchical model's likelihood.
#pragma once

#include <optional>
#include <utility>

#include "likelihood/data.h"
#include "model/model.h"

namespace bayesgpu {

// Some places that move together. No row has two of them, so the gradient's change at any other
// place is due to just one.
struct Probe {
  std::vector<size_t> moved;
  std::vector<std::pair<uint32_t, uint32_t>> entries;  // where it changes, and due to which
};

struct Probes {
  bool dense_rows = false;    // the back end then gives the coefficients' curvature whole
  std::vector<size_t> alone;  // places that may meet any other, in order
  std::vector<Probe> together;
};

// Empty if they would be too many, as for large crossed factors.
std::optional<Probes> plan_probes(const Model& model, const Data& data);

}  // namespace bayesgpu
