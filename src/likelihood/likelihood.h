// The one interface between a model and whatever reads its rows.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <utility>

#include "support/matrix.h"

namespace bayesgpu {

// The layout of a point: `predictors` runs of `columns` coefficients, then the auxiliary
// parameters. Floors above the model know only size().
struct Shape {
  size_t columns = 0;
  size_t predictors = 1;
  size_t auxiliaries = 0;

  size_t coefficients() const { return columns * predictors; }
  size_t size() const { return coefficients() + auxiliaries; }
};

enum class Want : uint8_t {
  kValue,      // `values`
  kGradient,   // `values` and `gradients`
  kCurvature,  // `curvature` in the coefficients, at the first point
  kDiagonal,   // its diagonal alone, as one column
};

// What each row adds to a curvature X' diag(h) X. The kernels know these numbers.
enum class RowCurvature : uint8_t {
  kExact = 0,
  kAbsolute = 1,  // positive semidefinite, even where the likelihood is not concave
  kUnit = 2,      // h is the weight, and only the first linear predictor's block is set
};

// A question about a log density at any number of points, and its answer.
struct Evaluation {
  Want want = Want::kGradient;
  RowCurvature row_curvature = RowCurvature::kExact;
  Matrix points;  // one in each column
  Vector values;
  Matrix gradients;  // shaped as `points`

  // With a gradient, for sparse rows: at each point, the log likelihood of the rows that have an
  // entry in each sparse column, less terms that no coefficient enters.
  bool by_column = false;
  Matrix column_values;  // shaped as `points`, with them in the first linear predictor's places

  Matrix curvature;  // minus the Hessian; only the lower triangle is set

  Evaluation() = default;
  Evaluation(Want wanted, size_t dimension, size_t count)
      : want(wanted), points(dimension, count) {}
  Evaluation(Want wanted, Matrix at) : want(wanted), points(std::move(at)) {}

  size_t count() const { return points.columns(); }
  bool wants_curvature() const { return want == Want::kCurvature || want == Want::kDiagonal; }

  // Sizes the answer for the question, as zeros for a likelihood to add to.
  void clear_answer() {
    const size_t side = wants_curvature() ? points.rows() : 0;
    values.assign(wants_curvature() ? 0 : count(), 0.0);
    gradients.reset(points.rows(), want == Want::kGradient ? count() : 0);
    column_values.reset(points.rows(), by_column ? count() : 0);
    curvature.reset(side, want == Want::kDiagonal ? 1 : side);
  }

  // Of other rows, to the same question.
  void add_answer(const Evaluation& other) {
    for (size_t p = 0; p < values.size(); ++p) values[p] += other.values[p];
    gradients += other.gradients;
    column_values += other.column_values;
    curvature += other.curvature;
  }
};

struct Data;

// The log likelihood of some rows, without terms that no parameter enters.
//
// The answer at a point depends on the data and the device, never on the thread count or on the
// other points. A value that is not finite is an answer; a fault is a DeviceError.
class Likelihood {
 public:
  Likelihood() = default;
  virtual ~Likelihood() = default;
  Likelihood(const Likelihood&) = delete;
  Likelihood& operator=(const Likelihood&) = delete;

  virtual Shape shape() const = 0;

  // The share of a diagonal entry of the curvature that may be rounding error.
  virtual double resolution() const = 0;

  // Starts the work without waiting for it. The same evaluation must be awaited next.
  virtual void submit(const Evaluation& evaluation) = 0;

  // Finishes the work and adds the result to the evaluation's answer.
  virtual void await(Evaluation& evaluation) = 0;

  // Takes the weights and the responses of the same rows anew. A row without weight counts for
  // nothing. Only a likelihood on a device can, and only if it was made with weights.
  virtual void reweight(const Data& /*data*/) { throw std::logic_error("No weights to replace"); }

  // The part of a sum that reads all its rows, if one does. Null for one that reads none.
  virtual Likelihood* only_reader() { return this; }

  void evaluate(Evaluation& evaluation) {
    submit(evaluation);
    evaluation.clear_answer();
    await(evaluation);
  }
};

constexpr double kDoubleResolution = 1e-13;
constexpr double kSingleResolution = 1e-6;

}  // namespace bayesgpu
