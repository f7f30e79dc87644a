// The families, for the code that compiles them as C++. OpenCL reads each file by its name.
// Included inside a namespace that defines `real` and its functions.

// Each needs those before it.
// clang-format off
#include "row_terms.cl"
#include "special.cl"
#include "links.cl"
#include "families/beta.cl"
#include "families/binomial.cl"
#include "families/categorical.cl"
#include "families/cumulative.cl"
#include "families/gamma.cl"
#include "families/gaussian.cl"
#include "families/inverse_gaussian.cl"
#include "families/neg_binomial_2.cl"
#include "families/poisson.cl"
#include "families/student.cl"

// The function for each family and link with one linear predictor.
#define BAYESGPU_ROW_TERMS(ENTRY) \
  ENTRY(beta_logit) \
  ENTRY(binomial_logit) ENTRY(binomial_probit) ENTRY(binomial_cloglog) ENTRY(binomial_cauchit) \
  ENTRY(binomial_log) \
  ENTRY(cumulative_logit) ENTRY(cumulative_probit) \
  ENTRY(gamma_log) ENTRY(gamma_inverse) ENTRY(gamma_identity) \
  ENTRY(gaussian_identity) ENTRY(gaussian_log) ENTRY(gaussian_inverse) \
  ENTRY(inverse_gaussian_log) ENTRY(inverse_gaussian_inverse) \
  ENTRY(inverse_gaussian_inverse_square) \
  ENTRY(neg_binomial_2_log) \
  ENTRY(poisson_log) ENTRY(poisson_identity) ENTRY(poisson_sqrt) \
  ENTRY(student_identity)

// The terms that only auxiliary parameters enter. The host computes them once for all rows.
#define BAYESGPU_SHARED_TERMS(ENTRY) \
  ENTRY(beta_shared) ENTRY(gamma_shared) ENTRY(gaussian_shared) ENTRY(inverse_gaussian_shared) \
  ENTRY(neg_binomial_2_shared) ENTRY(student_shared)

// Each has a function `_mean` in links.cl.
#define BAYESGPU_LINKS(ENTRY) \
  ENTRY(identity) ENTRY(log) ENTRY(inverse) ENTRY(sqrt) ENTRY(inverse_square) ENTRY(logit) \
  ENTRY(probit) ENTRY(cauchit) ENTRY(cloglog)

// The families without levels. Each has a function `_outcome` in series/outcomes.cl.
#define BAYESGPU_OUTCOMES(ENTRY) \
  ENTRY(beta) ENTRY(binomial) ENTRY(gamma) ENTRY(gaussian) ENTRY(inverse_gaussian) \
  ENTRY(neg_binomial_2) ENTRY(poisson) ENTRY(student)
// clang-format on
