// Rows in this process's memory.
#pragma once

#include "likelihood/rows.h"

namespace bayesgpu {

// Its likelihoods take little memory: each question packs the rows anew, in pieces.
class LocalRows : public Rows {
 public:
  LocalRows(Data data, Workers& workers);

  const Data* view() const override { return &data_; }
  const Data& sample() const override { return data_; }
  std::unique_ptr<Likelihood> exact() override;
  std::unique_ptr<Likelihood> squared_distance(double level) override;
  std::vector<Constraint> constraints(double side, const Vector& point, size_t count) override {
    return nearest_constraints(data_, side, point, count, workers_);
  }

 private:
  Data data_;
  Workers& workers_;
};

}  // namespace bayesgpu
