// The likelihood of a linear model with group-level terms, from its levels' sufficient statistics.
//
// With d a point's distance from an anchor, the weighted sum of squared residuals is
// S - 2 d' g + d' A d. S and g = X' W residuals are the anchor's, and A = X' W X.
#pragma once

#include <array>
#include <memory>

#include "likelihood/rows.h"
#include "native/level_products.h"

namespace bayesgpu::native {

class LevelStatistics : public Likelihood {
 public:
  // The rows must be in this process, and must stay.
  LevelStatistics(Rows& rows, const std::vector<FactorColumns>& factors, Workers& workers);

  // Reads the rows once. It must come before any question, and changes answers only by rounding.
  void anchor_at(Vector natural);

  Shape shape() const override { return shape_; }
  double resolution() const override { return kDoubleResolution; }
  void submit(const Evaluation& /*evaluation*/) override {}
  void await(Evaluation& evaluation) override;

 private:
  static constexpr size_t kBatch = 4;

  // A number for each point of a batch.
  struct Lanes {
    std::array<double, kBatch> at = {};

    void add(double factor, const Lanes& other) {
      for (size_t p = 0; p < kBatch; ++p) at[p] += factor * other.at[p];
    }
    void add(const Lanes& left, const Lanes& right) {
      for (size_t p = 0; p < kBatch; ++p) at[p] += left.at[p] * right.at[p];
    }
  };

  struct BandSums {
    bool moved = false;  // since its block's products were made
    Lanes size;          // of the terms that cancel in the squares
    Lanes fall;          // in the squares
    std::vector<Lanes> of_fixed;
  };

  // What a batch's last points gave. A block's products are kept while its coefficients stay, as
  // all but one block's do in a move of the block sampler.
  struct Products {
    std::vector<Lanes> distances;
    std::vector<std::vector<Lanes>> by_block;  // A d
    std::vector<Lanes> slopes;                 // g - A d
    std::vector<BandSums> bands;               // then the fixed columns'
  };

  template <class Task>
  void for_each_band(Task task);

  Products blank_products() const;
  void set_distances(const Matrix& points, size_t first_point, size_t first, size_t count,
                     Products& products, BandSums& sums) const;
  void multiply(size_t index, const std::vector<char>& moved, Products& products) const;
  void multiply_fixed(Products& products) const;
  void add_batch(Evaluation& evaluation, size_t first, std::vector<size_t>& unanswered);
  void add_from_rows(Evaluation& evaluation, const std::vector<size_t>& points);
  Likelihood& of_rows();

  Rows& rows_;
  Workers& workers_;
  Shape shape_;
  LevelProducts matrix_;
  size_t entries_ = 0;
  Vector anchor_;
  Vector anchor_slopes_;
  double anchor_squares_ = 0;
  std::vector<Products> batches_;
  std::unique_ptr<Likelihood> of_rows_;
};

}  // namespace bayesgpu::native
