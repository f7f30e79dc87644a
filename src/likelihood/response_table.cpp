#include "likelihood/response_table.h"

#include <array>
#include <cmath>
#include <map>
#include <utility>

namespace bayesgpu {
namespace {

constexpr size_t kExactCounts = 128;
constexpr size_t kChebyshevNodes = 20;  // the error falls 5.8 times with each

// The weighted sums of Chebyshev's polynomials, over the rows of one doubling.
using Moments = std::array<double, kChebyshevNodes>;

void add_moments(double x, double weight, Moments& moments) {
  double before = weight * x;
  double term = weight;
  for (double& moment : moments) {
    moment += term;
    before = std::exchange(term, 2 * x * term - before);
  }
}

// The polynomial through these nodes has the same sum over them as over the rows.
void add_nodes(int exponent, const Moments& moments, ResponseTable& table) {
  constexpr double kStep = 3.141592653589793 / kChebyshevNodes;
  for (size_t k = 0; k < kChebyshevNodes; ++k) {
    const double angle = (static_cast<double>(k) + 0.5) * kStep;
    double weight = moments[0];
    for (size_t j = 1; j < kChebyshevNodes; ++j) {
      weight += 2 * moments[j] * std::cos(static_cast<double>(j) * angle);
    }
    table.values.push_back(std::ldexp((std::cos(angle) + 3) / 4, exponent));
    table.weights.push_back(weight / kChebyshevNodes);
  }
}

}  // namespace

ResponseTable tabulate_response(const Data& data) {
  ResponseTable table;
  const auto add = [&](double y, double weight) {
    if (weight == 0) return;
    table.values.push_back(y);
    table.weights.push_back(weight);
  };
  std::array<double, kExactCounts> small{};
  std::map<int, Moments> doublings;
  for (size_t row = 0; row < data.rows; ++row) {
    const double y = data.response[data.user_row(row)];
    if (y >= kExactCounts) {
      int exponent = 0;
      const double x = 4 * std::frexp(y, &exponent) - 3;
      add_moments(x, data.weight(row), doublings[exponent]);
    } else if (y >= 0 && y == static_cast<int>(y)) {
      small[static_cast<size_t>(y)] += data.weight(row);
    } else {
      add(y, data.weight(row));
    }
  }
  for (size_t y = 0; y < kExactCounts; ++y) add(static_cast<double>(y), small[y]);
  for (const auto& [exponent, moments] : doublings) add_nodes(exponent, moments, table);
  return table;
}

}  // namespace bayesgpu
