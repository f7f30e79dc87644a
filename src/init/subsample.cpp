#include "init/subsample.h"

#include <algorithm>

#include "init/newton.h"
#include "model/posterior.h"
#include "native/native_likelihood.h"
#include "support/random.h"

namespace bayesgpu {
namespace {

constexpr size_t kRowsPerParameter = 100;
constexpr size_t kUsualStride = 32;
constexpr size_t kLeastStride = 8;
constexpr size_t kLeastRows = 2000;

}  // namespace

std::unique_ptr<Subsample> Subsample::of(const Data& data, const Model& model, Workers& workers) {
  const size_t rows =
      std::max({kLeastRows, kRowsPerParameter * model.shape.size(), data.rows / kUsualStride});
  if (!model.dense_curvature || rows * kLeastStride > data.rows) return nullptr;
  return std::make_unique<Subsample>(data, rows, workers);
}

// One at random from each stretch, since rows can be sorted or periodic.
Subsample::Subsample(Data data, size_t rows, Workers& workers) : workers_(workers) {
  const size_t stride = data.rows / rows;
  std::vector<size_t> chosen(rows);
  for (size_t i = 0; i < rows; ++i) {
    const double within = static_cast<double>(stride) * Random{}.uniform(Purpose::kPilot, i);
    chosen[i] = data.user_row(i * data.rows / rows + static_cast<size_t>(within));
  }
  data.row_map = chosen.data();
  data.first = 0;
  data.rows = rows;
  likelihood_ = native::make_likelihood(data, workers);
}

// Few rows may be separated where all are not, so a flat prior becomes a wide one.
Vector Subsample::mode(Model model, const Vector& start, const Guess& guess) {
  const size_t first_slope = model.intercept ? 1 : 0;
  for (size_t j = 0; j < model.shape.coefficients(); ++j) {
    const size_t column = j % model.shape.columns;
    if (column < first_slope || model.priors[j].distribution != Distribution::kFlat) continue;
    model.priors[j] = {Distribution::kNormal, 0, model.scale[column - first_slope] / guess.spread};
  }
  Posterior posterior(*likelihood_, model, workers_);
  return find_mode(posterior, start).point;
}

}  // namespace bayesgpu
