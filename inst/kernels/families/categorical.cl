// Level 0 is the reference, with a linear predictor of 0. Level c has the predictor eta[c - 1].

// Turns `count` linear predictors into slopes, in place, and returns the log likelihood.
static inline real categorical_logit(real y, real* eta, int count) {
  real top = 0;
  real own_eta = 0;
  for (int c = 0; c < count; ++c) {
    top = choose(eta[c] > top, eta[c], top);
    own_eta = choose(y == REAL(c + 1), eta[c], own_eta);
  }
  // The row's own level is kept apart from the rest, whose sum may be lost beside it.
  const real reference = exp(-top);
  real own = choose(y == 0, reference, 0);
  real rest = choose(y == 0, 0, reference);
  for (int c = 0; c < count; ++c) {
    eta[c] = exp(eta[c] - top);
    own = choose(y == REAL(c + 1), eta[c], own);
    rest = rest + choose(y == REAL(c + 1), 0, eta[c]);
  }
  const real per_total = 1 / (own + rest);
  for (int c = 0; c < count; ++c) eta[c] = choose(y == REAL(c + 1), rest, -eta[c]) * per_total;
  return (own_eta - top) - log1p((own - 1) + rest);
}

// Minus the second derivative in predictors a and b, whatever the level. `eta` is overwritten.
static inline real categorical_curvature(real* eta, int count, int a, int b) {
  categorical_logit(-1, eta, count);  // at no level, each slope is minus a probability
  return -eta[a] * (REAL(a == b ? 1 : 0) + eta[b]);
}
