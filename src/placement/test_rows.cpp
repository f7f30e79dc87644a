#include "placement/test_rows.h"

#include <algorithm>
#include <limits>

#include "support/random.h"

namespace bayesgpu {
namespace {

constexpr size_t kRows = 500;
constexpr size_t kSparseEntries = 5;  // in a row

double unit(uint32_t stream, size_t index) {
  return 0.5 + Random{0, 0, stream}.uniform(Purpose::kPilot, index);
}

}  // namespace

TestRows::TestRows(const Data& like, bool plain) : data_(like) {
  const size_t count = like.predictors.size();
  const Family& family = like.family;
  const bool categorical = family.predictors > 1 && !family.composition;
  const size_t levels = categorical ? family.predictors + 1 : family.ordinal ? family.levels() : 0;
  for (size_t i = 0; i < kRows * kSparseEntries + count; ++i) numbers_.push_back(unit(0, i));
  starts_.push_back(0);
  for (size_t row = 0; row < kRows; ++row) {
    response_.push_back(levels > 0 ? static_cast<double>(row % levels) : unit(1, row) / 2);
    offset_.push_back((unit(2, row) - 1) / 10);
    const size_t entries = std::min(kSparseEntries, count);
    for (size_t e = 0; e < entries; ++e) {
      predictors_.push_back(static_cast<int>(e * count / entries + row % (count / entries)));
    }
    starts_.push_back(static_cast<int>(predictors_.size()));
  }

  for (size_t j = 0; j < count; ++j) data_.predictors[j] = {like.sparse ? nullptr : &numbers_[j]};
  if (like.sparse) data_.sparse = SparseRows{starts_.data(), predictors_.data(), numbers_.data()};
  data_.response = response_.data();
  data_.weights = plain ? nullptr : &numbers_[kRows];
  data_.offset = plain || categorical ? nullptr : offset_.data();
  data_.row_map = nullptr;
  data_.first = 0;
  data_.rows = kRows;
  data_.owners = nullptr;
  data_.baseline = 0;
  family.composition ? make_fields(*family.composition) : data_.response_fields.clear();
}

// Rows of each kind take turns. A field that has no other use is an offset.
void TestRows::make_fields(const Composition& composition) {
  constexpr double kOpen = std::numeric_limits<double>::infinity();
  fields_.assign(data_.response_fields.size(), offset_);
  const auto set = [&](int field, size_t row, std::initializer_list<double> turns) {
    if (field >= 0) fields_[static_cast<size_t>(field)][row] = turns.begin()[row % turns.size()];
  };
  const bool has_ones =
      composition.predictor[SLOT_ONE] >= 0 || composition.auxiliary[SLOT_ONE] >= 0;
  const bool has_baseline = composition.link[SLOT_SECOND] == LINK_IDENTITY;
  for (size_t row = 0; row < kRows; ++row) {
    if (has_baseline) response_[row] = static_cast<double>(row % 3);
    const double y = response_[row];
    set(composition.special, row, {0, 1, has_ones ? 2.0 : 0});
    set(composition.other, row, {y, -kOpen, kOpen, y + 1});
    set(composition.lower, row, {-kOpen, y / 2, y / 4});
    set(composition.upper, row, {kOpen, y + 2});
    set(composition.trials, row, {1, 5});
  }
  for (size_t f = 0; f < fields_.size(); ++f) data_.response_fields[f] = fields_[f].data();
}

Matrix TestRows::points(size_t count, double sign) const {
  const Shape shape = data_.shape();
  const auto entries = static_cast<double>(data_.entries(0));
  Matrix result(shape.size(), count);
  for (uint32_t p = 0; p < count; ++p) {
    for (size_t j = 0; j < shape.coefficients(); ++j)
      result(j, p) = sign * unit(3 + p, j) / entries;
    for (size_t c = 0; c < shape.auxiliaries; ++c) {
      const size_t j = shape.coefficients() + c;
      result(j, p) = unit(3 + p, j) / 4 + static_cast<double>(c + 1) / 2;
    }
  }
  return result;
}

}  // namespace bayesgpu
