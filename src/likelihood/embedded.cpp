#include "likelihood/embedded.h"

#include <algorithm>
#include <utility>

namespace bayesgpu {
namespace {

class Embedded : public Likelihood {
 public:
  Embedded(std::unique_ptr<Likelihood> stored, const Data& data)
      : stored_(std::move(stored)), shape_(data.model_shape()), places_(shape_.columns) {
    const std::vector<size_t> sources = embedding(data);
    for (size_t place = 0; place < sources.size(); ++place) {
      if (sources[place] == kNoSource) continue;
      copies_.emplace_back(place, sources[place]);
      if (sources[place] < shape_.columns) places_[sources[place]] = place;
    }
  }

  Shape shape() const override { return shape_; }
  double resolution() const override { return stored_->resolution(); }
  void reweight(const Data& data) override { stored_->reweight(data); }

  void submit(const Evaluation& evaluation) override {
    inner_.want = evaluation.want;
    inner_.row_curvature = evaluation.row_curvature;
    inner_.by_column = evaluation.by_column;
    inner_.points.reset(stored_->shape().size(), evaluation.count());
    for (size_t p = 0; p < evaluation.count(); ++p) {
      for (const auto& [place, source] : copies_)
        inner_.points(place, p) = evaluation.points(source, p);
    }
    stored_->submit(inner_);
  }

  void await(Evaluation& evaluation) override {
    inner_.clear_answer();
    stored_->await(inner_);
    if (evaluation.wants_curvature()) return add_curvature(evaluation);
    for (size_t p = 0; p < evaluation.count(); ++p) {
      evaluation.values[p] += inner_.values[p];
      if (evaluation.want != Want::kGradient) continue;
      for (const auto& [place, source] : copies_)
        evaluation.gradients(source, p) += inner_.gradients(place, p);
      for (size_t j = 0; evaluation.by_column && j < shape_.columns; ++j)
        evaluation.column_values(j, p) += inner_.column_values(j, p);
    }
  }

 private:
  // Unit weights set only the first block, which serves each linear predictor for its own columns.
  void add_curvature(Evaluation& evaluation) {
    const size_t columns = stored_->shape().columns;
    const bool unit = evaluation.row_curvature == RowCurvature::kUnit;
    for (size_t j = 0; j < shape_.columns; ++j) {
      if (evaluation.want == Want::kDiagonal) {
        evaluation.curvature(j, 0) += inner_.curvature(unit ? j : places_[j], 0);
        continue;
      }
      for (size_t i = j; i < shape_.columns; ++i) {
        if (!unit) {
          const auto [low, high] = std::minmax(places_[i], places_[j]);
          evaluation.curvature(i, j) += inner_.curvature(high, low);
        } else if (places_[i] / columns == places_[j] / columns) {
          evaluation.curvature(i, j) += inner_.curvature(i, j);
        }
      }
    }
    inner_.curvature = {};
  }

  std::unique_ptr<Likelihood> stored_;
  Shape shape_;
  std::vector<std::pair<size_t, size_t>> copies_;
  std::vector<size_t> places_;  // of the model's coefficients
  Evaluation inner_;
};

}  // namespace

std::vector<size_t> embedding(const Data& data) {
  const Shape stored = data.shape();
  const Shape model = data.model_shape();
  std::vector<size_t> sources(stored.size(), kNoSource);
  for (size_t j = 0; j < stored.columns; ++j) {
    sources[data.owner(j) * stored.columns + j] =
        j < model.columns ? j : model.columns + (j - model.columns) % data.baseline;
  }
  for (size_t c = 0; c < stored.auxiliaries; ++c)
    sources[stored.coefficients() + c] = model.columns + data.baseline + c;
  return sources;
}

std::unique_ptr<Likelihood> embedded(std::unique_ptr<Likelihood> stored, const Data& data) {
  if (data.owners == nullptr) return stored;
  return std::make_unique<Embedded>(std::move(stored), data);
}

}  // namespace bayesgpu
