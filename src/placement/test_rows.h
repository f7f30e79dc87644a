// Made-up rows that take the same kernels as the user's, for a device's self-test.
#pragma once

#include <vector>

#include "likelihood/data.h"

namespace bayesgpu {

// The user's own rows could be so extreme that two right answers differ.
class TestRows {
 public:
  // Rows that are not `plain` have weights and, if the family allows it, an offset.
  TestRows(const Data& like, bool plain);
  TestRows(const TestRows&) = delete;
  TestRows& operator=(const TestRows&) = delete;

  const Data& view() const { return data_; }

  // Every row's linear predictor has this sign, and is of about unit size. A link allows one sign.
  Matrix points(size_t count, double sign) const;

 private:
  void make_fields(const Composition& composition);

  Vector numbers_;  // from 0.5 to 1.5; each column starts one further on
  Vector response_;
  Vector offset_;
  std::vector<Vector> fields_;
  std::vector<int> starts_;
  std::vector<int> predictors_;
  Data data_;
};

}  // namespace bayesgpu
