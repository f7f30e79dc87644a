// Values as bytes, and back. docs/formats.md has the encoding.
//
// A struct lists its fields once, for both ways:
//   template <class Archive, class Self> static void fields(Archive& archive, Self& self);
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "support/errors.h"
#include "support/matrix.h"

namespace bayesgpu {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Stored words are little-endian");

using Bytes = std::vector<unsigned char>;

constexpr size_t kWordBytes = 8;

class Writer {
 public:
  explicit Writer(size_t dimension) : dimension_(dimension) {}

  size_t dimension() const { return dimension_; }
  const Bytes& bytes() const { return bytes_; }

  template <class... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

  // These store no length, as the reader knows it.
  void numbers(const double* values, size_t count) { put_words(values, count); }
  void sized(const Vector& values, size_t count) { numbers(values.data(), count); }
  void point(const Vector& values) { sized(values, dimension_); }

  // Each column's entries from the diagonal down.
  void triangle(const Matrix& lower) {
    put(lower.rows());
    for (size_t j = 0; j < lower.rows(); ++j) numbers(lower.column(j) + j, lower.rows() - j);
  }

  void require(bool /*condition*/) const {}

 private:
  void put_words(const void* words, size_t count) {
    const auto* first = static_cast<const unsigned char*>(words);
    bytes_.insert(bytes_.end(), first, first + count * kWordBytes);
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      numbers(&value, 1);
    } else if constexpr (std::is_class_v<T>) {
      T::fields(*this, value);
    } else {
      const auto word = static_cast<uint64_t>(value);
      put_words(&word, 1);
    }
  }

  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    for (const T& value : values) put(value);
  }

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <class T>
  void put(const std::shared_ptr<const T>& value) {
    put(value != nullptr);
    if (value) put(*value);
  }

  size_t dimension_;
  Bytes bytes_;
};

// Throws FormatError before it would read past the end, or allocate for more than is left.
class Reader {
 public:
  Reader(const Bytes& bytes, size_t dimension) : bytes_(bytes), dimension_(dimension) {}

  size_t dimension() const { return dimension_; }
  size_t words_left() const { return (bytes_.size() - place_) / kWordBytes; }

  template <class... T>
  void operator()(T&... values) {
    (get(values), ...);
  }

  void numbers(double* values, size_t count) { get_words(values, count); }

  void sized(Vector& values, size_t count) {
    require(count <= words_left());
    values.resize(count);
    numbers(values.data(), count);
  }

  void point(Vector& values) { sized(values, dimension_); }

  void triangle(Matrix& lower) {
    size_t side = 0;
    get(side);
    require(side <= dimension_ && side * (side + 1) / 2 <= words_left());
    lower.reset(side, side);
    for (size_t j = 0; j < side; ++j) numbers(lower.column(j) + j, side - j);
  }

  void require(bool condition) const {
    if (!condition) throw FormatError("its contents make no sense");
  }

 private:
  void get_words(void* words, size_t count) {
    require(count <= words_left());
    if (count > 0) std::memcpy(words, bytes_.data() + place_, count * kWordBytes);
    place_ += count * kWordBytes;
  }

  // An enumeration's owner checks its range.
  template <class T>
  void get(T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      numbers(&value, 1);
    } else if constexpr (std::is_class_v<T>) {
      T::fields(*this, value);
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(next<std::underlying_type_t<T>>());
    } else {
      uint64_t word = 0;
      get_words(&word, 1);
      require(word <= static_cast<uint64_t>(std::numeric_limits<T>::max()));
      value = static_cast<T>(word);
    }
  }

  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  template <class T>
  void get(std::vector<T>& values) {
    values.clear();
    for (auto count = next<size_t>(); count > 0; --count) values.push_back(next<T>());
  }

  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    if (next<bool>()) value = next<T>();
  }

  template <class T>
  void get(std::shared_ptr<const T>& value) {
    const auto fresh = next<bool>() ? std::make_shared<T>() : nullptr;
    if (fresh) get(*fresh);
    value = fresh;
  }

  const Bytes& bytes_;
  size_t dimension_;
  size_t place_ = 0;
};

}  // namespace bayesgpu
