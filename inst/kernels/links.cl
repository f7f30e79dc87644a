// Links: for families that are written in the logarithm of their mean, and for prediction.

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

// Each link's inverse, for prediction.

static inline real identity_mean(real eta) { return eta; }
static inline real log_mean(real eta) { return exp(eta); }
static inline real inverse_mean(real eta) { return 1 / eta; }
static inline real sqrt_mean(real eta) { return eta * eta; }
static inline real inverse_square_mean(real eta) { return 1 / sqrt(eta); }
static inline real cloglog_mean(real eta) { return -expm1(-exp(eta)); }

static inline real logit_mean(real eta) {
  const real odds = exp_of_negative(-fabs(eta));
  return choose(eta > 0, 1, odds) / (1 + odds);
}

static inline real probit_mean(real eta) {
  const real t = fabs(eta);
  const real smaller = exp(REAL(-0.5) * t * t - LOG_ROOT_TWO_PI) / (t + hazard_excess(t));
  return choose(eta > 0, 1 - smaller, smaller);
}

static inline real cauchit_mean(real eta) {
  const real smaller = atan(1 / fabs(eta)) / REAL(3.141592653589793);
  return choose(eta > 0, 1 - smaller, smaller);
}
