// inst/kernels/composite.cl for the host. It is included in a namespace, after the families.

struct Base {
  RowTerms (*density)(Row);
  RowTerms (*shared)(Row);
  RowTerms (*tabulated)(Row);
  Tail (*tail)(Row);
  Shift (*shift)(real);
  real (*inverse_link)(real);
  real (*mean)(RowParameters);
#ifdef OUTCOMES
  double (*outcome)(Stream*, RowParameters);
  double (*positive_outcome)(Stream*, RowParameters);
#endif
};

#ifdef OUTCOMES
#define BASE_ENTRY(...) {__VA_ARGS__},
#else
#define BASE_ENTRY(density, shared, tabulated, tail, shift, inverse_link, mean, ...) \
  {density, shared, tabulated, tail, shift, inverse_link, mean},
#endif
static constexpr Base kBases[] = {BAYESGPU_BASES(BASE_ENTRY)};
#undef BASE_ENTRY

#define BASE(c, name) kBases[(c)->base].name
#include "composite.cl"
#undef BASE
