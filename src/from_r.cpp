#include "from_r.h"

#include <algorithm>
#include <string>

#include "support/errors.h"

namespace bayesgpu {
namespace {

// Read-only access, since asking for a writable pointer can make R copy X.
const double* doubles_or_null(SEXP vector) {
  return Rf_isNull(vector) != 0 ? nullptr : REAL_RO(vector);
}

}  // namespace

RData::RData(const Rcpp::List& list) {
  data_.family = Rcpp::as<std::string>(list["family"]);
  data_.response = doubles_or_null(list["response"]);
  data_.weights = doubles_or_null(list["weights"]);
  const auto user_rows = static_cast<size_t>(Rf_xlength(list["response"]));
  data_.rows = user_rows;
  if (const double* kept = doubles_or_null(list["kept"])) {
    data_.rows = static_cast<size_t>(Rf_xlength(list["kept"]));
    for (size_t i = 0; i < data_.rows; ++i) row_map_.push_back(static_cast<size_t>(kept[i]) - 1);
    data_.row_map = row_map_.data();
  }

  const double* centre = doubles_or_null(list["centre"]);
  const double* scale = doubles_or_null(list["scale"]);
  for (SEXP block : Rcpp::as<Rcpp::List>(list["blocks"])) {
    for (size_t start = 0; start < static_cast<size_t>(Rf_xlength(block)); start += user_rows) {
      const size_t j = data_.predictors.size();
      data_.predictors.push_back({REAL_RO(block) + start, centre[j], scale[j]});
    }
  }
}

Matrix matrix_from_r(const Rcpp::NumericMatrix& matrix) {
  Matrix result(static_cast<size_t>(matrix.nrow()), static_cast<size_t>(matrix.ncol()));
  std::copy(matrix.begin(), matrix.end(), result.column(0));
  return result;
}

std::optional<opencl::Target> target_from_r(SEXP target) {
  if (Rf_isNull(target) != 0) return std::nullopt;
  const Rcpp::List list(target);
  const auto ids = Rcpp::as<std::vector<size_t>>(list["opencl_ids"]);
  for (const opencl::DeviceInfo& device : opencl::list_devices().devices) {
    if (device.platform != ids[0] || device.index != ids[1]) continue;
    return opencl::Target{device, Rcpp::as<bool>(list["single"]),
                          Rcpp::as<std::string>(list["kernel_folder"])};
  }
  throw DeviceError("the driver no longer lists the device");
}

bool Throttle::due() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return false;
  next_ = now + std::chrono::milliseconds(100);
  return true;
}

std::function<void()> interrupt_poll() {
  return [throttle = Throttle()]() mutable {
    if (throttle.due()) Rcpp::checkUserInterrupt();
  };
}

}  // namespace bayesgpu
