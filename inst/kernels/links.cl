// Links for families that are written in the logarithm of their mean.

typedef struct {  // NOLINT(modernize-use-using): this is C too
  real mean;
  real slope;  // of log|mean| in the linear predictor
  real bend;   // its second derivative
} Link;

// The linear predictor where it is positive, and NaN elsewhere.
static inline real positive(real eta) { return choose(eta > 0, eta, REAL(NAN)); }

// For a mean that is eta to this power.
static inline Link power_link(real mean, real power, real eta) {
  const real per_eta = 1 / eta;
  const Link link = {mean, power * per_eta, -power * per_eta * per_eta};
  return link;
}

static inline Link identity_link(real eta) { return power_link(eta, 1, eta); }
static inline Link inverse_link(real eta) { return power_link(1 / eta, -1, eta); }
static inline Link sqrt_link(real eta) { return power_link(eta * eta, 2, eta); }

static inline Link inverse_square_link(real eta) {
  return power_link(1 / sqrt(eta), REAL(-0.5), eta);
}

// Turns derivatives in the log mean into derivatives in the linear predictor.
static inline RowTerms through(Link link, RowTerms terms) {
  terms.curvature = terms.curvature * link.slope * link.slope - terms.slope * link.bend;
  terms.slope = terms.slope * link.slope;
  return terms;
}
