// The priors of src/model, for a chain's first work-item.

// As Prior::at(): the value, and the slope.
OUT_OF_LINE double2 prior_at(global const double* prior, double x) {
  const double rate = prior[2];
  const double shape = prior[3];
  const double z = (x - prior[1]) * rate;
  switch ((int)prior[0]) {
    case 1:
      return (double2)(-z * z / 2, -z * rate);
    case 2:
      return -(shape + 1) * (double2)(log1p(z * z / shape) / 2, z / (shape + z * z) * rate);
    case 3:
      return -(double2)(fabs(z), sign(z) * rate);
    case 4:
      return (double2)((shape - 1) * log(z) - z, (shape - 1) / x - rate);
    default:
      return (double2)(0, 0);
  }
}

// Of a pool's hyperparameters at `next`: their log prior, and its slope in log sigma.
OUT_OF_LINE double2 hyper_prior(const Chain* c, global const PoolLayout* pool) {
  global const double* hypers = STATE(c, next) + pool->first_hyper;
  global const double* priors = c->plan + pool->priors;
  const double log_sigma = c->is->power < 0 ? STATE(c, next)[c->is->dispersion] : 0;
  double2 sum = 0;
  FEW(t, 0, pool->terms) {
    const int width = pool->term_widths[t];
    double squares = 0;
    FEW(i, 0, width) {
      squares += exp(2 * (hypers[i] - log_sigma));
      sum.x += pool->is_joint[t] ? 2 * (hypers[i] - log_sigma)
                                 : prior_at(priors + 4 * i, exp(hypers[i])).x + hypers[i];
      FEW(j, 0, i) sum.x -= (width - j) * log(cosh(hypers[width + i * (i - 1) / 2 + j]));
    }
    if (pool->is_joint[t]) {
      const double typical = sqrt(squares / width);
      const double2 prior = prior_at(priors, typical);
      sum += (double2)(prior.x - (2 * width - 1) * log(typical), -1 - prior.y * typical);
    }
    hypers += width * (width + 1) / 2;
    priors += 4 * width;
  }
  return sum;
}

// Of a level's effects at `next`, as Covariance has it. Returns the log root of its determinant.
OUT_OF_LINE double set_precision(const Chain* c, global const PoolLayout* pool,
                                 global double* precision) {
  global const double* hypers = STATE(c, next) + pool->first_hyper;
  double inverse[MAX_POOL_WIDTH][MAX_POOL_WIDTH] = {{0}};
  double log_root = 0;
  for (int t = 0, first = 0; t < pool->terms; first += pool->term_widths[t++]) {
    const int width = pool->term_widths[t];
    FEW(i, 0, width) {
      double* row = inverse[first + i];
      double left = exp(hypers[i]) * c->plan[pool->scales + first + i];
      FEW(j, 0, i) {
        const double partial = hypers[width + i * (i - 1) / 2 + j];
        const double root = left * tanh(partial);
        FEW(k, first, first + j + 1) row[k] -= root * inverse[first + j][k];
        left /= cosh(partial);
      }
      row[first + i] = 1;
      FEW(k, first, first + i + 1) row[k] /= left;
      log_root -= log(left);
    }
    hypers += width * (width + 1) / 2;
  }
  FEW(cell, 0, pool->width * pool->width) {
    double sum = 0;
    FEW(k, 0, pool->width) sum += inverse[k][cell / pool->width] * inverse[k][cell % pool->width];
    precision[cell] = sum;
  }
  return log_root;
}
