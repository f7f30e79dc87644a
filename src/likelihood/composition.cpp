#include "likelihood/composition.h"

#include <array>
#include <cstring>
#include <stdexcept>

#include "generated/family_list.h"

namespace bayesgpu {
namespace {

// As `Base` in likelihood/composite_code.h.
using BaseNames = std::array<const char*, 9>;
constexpr BaseNames kBaseFields{"density", "shared",  "tabulated",
                                "tail",    "shift",   "inverse_link",
                                "mean",    "outcome", "positive_outcome"};
#define NAMES(a, b, c, d, e, f, g, h, i) {#a, #b, #c, #d, #e, #f, #g, #h, #i},
constexpr BaseNames kBaseNames[] = {BAYESGPU_BASES(NAMES)};
#undef NAMES

int slot_of(const Composition& composition, size_t predictor) {
  int slot = 0;
  while (composition.predictor[slot] != static_cast<int>(predictor)) ++slot;
  return slot;
}

}  // namespace

int base_number(const std::string& function) {
  for (const BaseNames& names : kBaseNames) {
    if (function == names[0]) return static_cast<int>(&names - kBaseNames);
  }
  throw std::invalid_argument("No family " + function);
}

std::string composition_macros(const Composition& composition) {
  std::array<int, sizeof(Composition) / sizeof(int)> numbers{};
  std::memcpy(numbers.data(), &composition, sizeof composition);
  std::string text = "#define BASE(c, name) BASE_##name\n#define COMPOSITION {";
  for (const int number : numbers) text += std::to_string(number) + ",";
  text += "}\n";
  for (size_t f = 0; f < kBaseFields.size(); ++f) {
    text.append("#define BASE_").append(kBaseFields[f]).append(" ");
    text.append(kBaseNames[composition.base][f]).append("\n");
  }
  return text;
}

bool are_coupled(const Composition& composition, size_t a, size_t b) {
  const int one = slot_of(composition, a);
  const int other = slot_of(composition, b);
  const auto is_baseline = [&](int slot) {
    return (slot == SLOT_FIRST || slot == SLOT_SECOND) && composition.link[slot] == LINK_IDENTITY;
  };
  if (is_baseline(one) || is_baseline(other)) return false;
  return one == other || composition.mixture == MIXTURE_INFLATED ||
         (one < SLOT_ZERO && other < SLOT_ZERO);
}

}  // namespace bayesgpu
