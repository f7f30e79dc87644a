#include "r_remote.h"

#include <algorithm>
#include <string>
#include <utility>

#include "from_r.h"
#include "to_r.h"

namespace bayesgpu {
namespace {

using Rcpp::Named;

constexpr Matrix Evaluation::*kAnswerMatrices[] = {
    &Evaluation::gradients, &Evaluation::column_values, &Evaluation::curvature};

// An answer travels as one vector, so that R can add those of shards.
Rcpp::NumericVector flattened(const Evaluation& evaluation) {
  Vector numbers = evaluation.values;
  for (const auto matrix : kAnswerMatrices) {
    const Vector& part = (evaluation.*matrix).values();
    numbers.insert(numbers.end(), part.begin(), part.end());
  }
  return Rcpp::wrap(numbers);
}

void unflatten(const Rcpp::NumericVector& numbers, Evaluation& evaluation) {
  evaluation.clear_answer();
  const auto* next = numbers.begin();
  const auto take = [&](size_t count, double* to) {
    if (static_cast<size_t>(numbers.end() - next) < count)
      throw std::logic_error("An answer is shorter than its question asks");
    std::copy_n(next, count, to);
    next += count;
  };
  take(evaluation.values.size(), evaluation.values.data());
  for (const auto matrix : kAnswerMatrices)
    take((evaluation.*matrix).values().size(), (evaluation.*matrix).column(0));
  if (next != numbers.end()) throw std::logic_error("An answer is longer than its question asks");
}

class RemoteLikelihood : public Likelihood {
 public:
  RemoteLikelihood(const Rcpp::Function& ask, const char* kind, Shape shape, bool single = false,
                   double level = 0)
      : ask_(ask), kind_(kind), shape_(shape), single_(single), level_(level) {}

  Shape shape() const override { return shape_; }
  double resolution() const override { return single_ ? kSingleResolution : kDoubleResolution; }
  void submit(const Evaluation& /*evaluation*/) override {}

  // A search often begins at the point that was just checked, which costs no second trip.
  void await(Evaluation& evaluation) override {
    if (evaluation.want != last_.want || evaluation.row_curvature != last_.row_curvature ||
        evaluation.by_column != last_.by_column ||
        evaluation.points.values() != last_.points.values()) {
      Evaluation fresh(evaluation.want, evaluation.points);
      fresh.row_curvature = evaluation.row_curvature;
      fresh.by_column = evaluation.by_column;
      const Rcpp::List question =
          Rcpp::List::create(Named("kind") = kind_, Named("points") = matrix_to_r(fresh.points),
                             Named("want") = static_cast<int>(fresh.want),
                             Named("row_curvature") = static_cast<int>(fresh.row_curvature),
                             Named("by_column") = fresh.by_column, Named("level") = level_);
      unflatten(ask_(question), fresh);
      last_ = std::move(fresh);
    }
    evaluation.add_answer(last_);
  }

 private:
  Rcpp::Function ask_;
  const char* kind_;
  Shape shape_;
  bool single_;
  double level_;
  Evaluation last_;
};

// A column for each constraint: its normal, then its offset.
Rcpp::NumericVector constraints_to_r(const std::vector<Constraint>& constraints, size_t size) {
  Matrix columns(size + 1, constraints.size());
  for (size_t w = 0; w < constraints.size(); ++w) {
    *std::copy_n(constraints[w].normal.data(), size, columns.column(w)) = constraints[w].offset;
  }
  return matrix_to_r(columns);
}

}  // namespace

RemoteRows::RemoteRows(const Rcpp::List& list, Data sample)
    : Rows({sample.model_shape(), Rcpp::as<size_t>(list["rows"]), Rcpp::as<size_t>(list["entries"]),
            Rcpp::as<double>(list["weight"])}),
      sample_(std::move(sample)),
      ask_(Rcpp::as<Rcpp::Function>(list["ask"])),
      remote_{Rcpp::as<bool>(list["on_device"]), Rcpp::as<bool>(list["single"]),
              Rcpp::as<bool>(list["reloaded"])} {}

std::unique_ptr<Likelihood> RemoteRows::likelihood() {
  return std::make_unique<RemoteLikelihood>(ask_, "loaded", extent().shape, remote_.single);
}

std::unique_ptr<Likelihood> RemoteRows::exact() {
  return std::make_unique<RemoteLikelihood>(ask_, "exact", extent().shape);
}

std::unique_ptr<Likelihood> RemoteRows::squared_distance(double level) {
  return std::make_unique<RemoteLikelihood>(ask_, "distance", Shape{extent().shape.columns}, false,
                                            level);
}

std::vector<Constraint> RemoteRows::constraints(double side, const Vector& point, size_t count) {
  const Rcpp::List question =
      Rcpp::List::create(Named("kind") = "constraints", Named("points") = point,
                         Named("side") = side, Named("count") = count);
  const Matrix columns = matrix_from_r(ask_(question));
  std::vector<Constraint> found;
  for (size_t w = 0; w < columns.columns(); ++w) {
    const double* column = columns.column(w);
    found.push_back({Vector(column, column + point.size()), column[point.size()]});
  }
  return found;
}

Rcpp::NumericVector answer(const Rcpp::List& question, Rows& rows, Likelihood* loaded) {
  const auto kind = Rcpp::as<std::string>(question["kind"]);
  if (kind == "constraints") {
    const auto point = Rcpp::as<Vector>(question["points"]);
    return constraints_to_r(rows.constraints(Rcpp::as<double>(question["side"]), point,
                                             Rcpp::as<size_t>(question["count"])),
                            point.size());
  }
  Evaluation evaluation(static_cast<Want>(Rcpp::as<int>(question["want"])),
                        matrix_from_r(question["points"]));
  evaluation.row_curvature = static_cast<RowCurvature>(Rcpp::as<int>(question["row_curvature"]));
  evaluation.by_column = Rcpp::as<bool>(question["by_column"]);
  if (kind == "distance") {
    rows.squared_distance(Rcpp::as<double>(question["level"]))->evaluate(evaluation);
  } else if (kind == "loaded" && loaded != nullptr) {
    loaded->evaluate(evaluation);
  } else {
    rows.exact()->evaluate(evaluation);
  }
  return flattened(evaluation);
}

}  // namespace bayesgpu
