# The families. Other code asks an entry for these facts, and never its name.

# Every entry has:
#   links        the default first
#   read         reads the outcome; see R/data-response.R
# In functions, `y` is a summary of the response as in `row_statistics()`, or
# the response itself where it says so.
new_family <- function(
  links,
  read,
  # "numbers", "counts", "trials", "ordered" or "categories".
  outcome = "numbers",
  # Its other names, in lower case, as brms, rstanarm, mgcv and users have them.
  aliases = character(),
  # Its file in inst/kernels/families, if that is not its name.
  kernel = NULL,
  # The inverse of what `read` did to the outcome, if it did anything.
  to_outcome = NULL,
  # Links whose likelihood is not log-concave in the coefficients.
  non_concave = character(),
  # Links that allow linear predictors of only one sign.
  bounded = character(),
  # Links whose likelihood is that of a linear model of the response.
  least_squares = character(),
  # Links under which the mean is not linear in the linear predictor.
  curved = setdiff(links, "identity"),
  # Whether rows that differ only in the response can be pooled.
  linear_in_y = FALSE,
  # Whether the response is its mean plus normal noise. It then takes `se`.
  normal = FALSE,
  # Whether `autoscale` multiplies a prior's scale by the response's sd.
  autoscales = normal,
  heavy_tails = FALSE,
  # Whether only inst/kernels/composite.cl can call its kernel.
  composite = FALSE,
  # What the rows are that are not extra zeros; see inst/kernels/composition.cl.
  mixture = "none",
  # The probabilities of those zeros, and of ones.
  shares = character(),
  # Whether its kernel is for one of a binomial row's trials.
  per_trial = TRUE,
  # As in R/family-distributions.R. With one, it can be censored and truncated.
  distribution = NULL,
  # The outcome's least value, and what `read` does to an outcome, if anything.
  lowest = -Inf,
  to_response = identity,
  # Links under which a coefficient's exponential multiplies the outcome.
  accelerated = character(),
  # Whether the outcome is a time, censored or not.
  times = FALSE,
  # Whether it has a baseline hazard; see R/term-baseline.R.
  hazards = FALSE,
  # brms's names for auxiliary parameters that have others here.
  parameter_aliases = character(),
  # What its kernel takes for one row, in multiply-adds, to within a half.
  row_cost = 60,
  # What emmeans undoes for `type = "response"`, if that is not the link.
  transformation = NULL,
  # A guess of the auxiliary parameters, by name, from the response's moments.
  auxiliaries = \(mean, sd) NULL,
  # Those that the data may not bound.
  unbounded = character(),
  # A row's information is proportional to the first one, to this power.
  information_power = 0,
  # Their default priors. `y` has a `mean`, `sd`, and `spread` net of an offset.
  priors = \(y) NULL,
  # The term in the response `y` alone, which the kernel leaves out.
  constant = \(y) 0,
  # The outcome's variance, as coefficients of its mean's powers 0 to 3, from
  # the auxiliary parameters' draws.
  variance = NULL,
  # The response `y` on the link's scale, or NULL if one row says little of it.
  linked = \(y, link) NULL,
  # A mean of the response at which the link is finite, for `n` rows.
  start_mean = \(y, link, n) y$mean,
  # The sd of one row at that mean, on the link's scale, in units of any sigma.
  # `slope` is the inverse link's.
  row_sd = \(y, mean, slope) sd_or_one(y) / slope,
  # How many of `n` rows' outcomes are of the rarer kind.
  rarer = \(statistics, n) n
) {
  as.list(environment())
}

# Built on first use, when the readers exist.
family_table <- function() the$families <- the$families %||% list_families()

list_families <- function() {
  plain <- plain_families()
  c(plain, time_families(), zero_families(plain))
}

plain_families <- function() {
  list(
    gaussian = new_family(
      c("identity", "log", "inverse"),
      read_real,
      aliases = "normal",
      non_concave = c("log", "inverse"),
      least_squares = "identity",
      normal = TRUE,
      distribution = gaussian_distribution(),
      auxiliaries = \(mean, sd) c(sigma = sd),
      information_power = -2,
      priors = \(y) list(sigma = noise_prior(y$spread)),
      constant = \(y) -log_root_two_pi,
      variance = \(sigma = 1) list(sigma^2, 0, 0, 0),
      linked = \(y, link) if (link != "log") on_link_scale(y, link),
      start_mean = function(y, link, n) {
        positive <- link == "log" || link == "inverse" && y$mean >= 0
        max(y$mean, if (positive) sd_or_one(y) / 10)
      },
      row_sd = \(y, mean, slope) 1 / slope
    ),
    binomial = new_family(
      c("logit", "probit", "cloglog", "cauchit", "log"),
      read_binomial,
      outcome = "trials",
      aliases = "bernoulli",
      row_cost = 45,
      non_concave = "cauchit",
      bounded = "log",
      linear_in_y = TRUE,
      variance = \() list(0, 1, -1, 0),
      start_mean = \(y, link, n) (y$mean * n + 0.5) / (n + 1),
      row_sd = \(y, mean, slope) sqrt(mean * (1 - mean)) / slope,
      rarer = \(statistics, n) n * (0.5 - abs(statistics$weighted_y$mean - 0.5))
    ),
    poisson = new_family(
      c("log", "identity", "sqrt"),
      read_count,
      outcome = "counts",
      bounded = c("identity", "sqrt"),
      row_cost = 100,
      linear_in_y = TRUE,
      distribution = poisson_distribution(),
      lowest = 0,
      constant = \(y) stats::dpois(y, y, log = TRUE),
      variance = \() list(0, 1, 0, 0),
      linked = linked_counts,
      start_mean = \(y, link, n) y$mean + 0.5 / n,
      row_sd = \(y, mean, slope) sqrt(mean) / slope,
      rarer = \(statistics, n) n * statistics$y$mean
    ),
    neg_binomial_2 = new_family(
      "log",
      read_count,
      outcome = "counts",
      aliases = c("negbinomial", "negative_binomial"),
      row_cost = 150,
      distribution = negative_binomial_distribution(),
      lowest = 0,
      parameter_aliases = c(shape = "phi"),
      auxiliaries = \(mean, sd) c(phi = 1),
      unbounded = "phi",
      priors = \(y) list(phi = precision_prior((y$mean / y$sd)^2)),
      constant = \(y) stats::dpois(y, y, log = TRUE),
      variance = \(phi) list(0, 1, 1 / phi, 0),
      linked = linked_counts,
      start_mean = \(y, link, n) y$mean + 0.5 / n,
      rarer = \(statistics, n) n * min(statistics$y$mean, 1)
    ),
    Gamma = new_family(
      c("inverse", "log", "identity"),
      read_positive,
      kernel = "gamma",
      row_cost = 100,
      non_concave = "identity",
      bounded = c("inverse", "identity"),
      distribution = gamma_distribution(),
      lowest = 0,
      accelerated = "log",
      auxiliaries = \(mean, sd) c(shape = 1),
      information_power = 1,
      priors = \(y) list(shape = precision_prior((y$mean / y$sd)^2)),
      constant = \(y) -log(y) - log_root_two_pi,
      variance = \(shape) list(0, 0, 1 / shape, 0),
      linked = on_link_scale
    ),
    inverse.gaussian = new_family(
      c("1/mu^2", "log", "inverse"),
      read_positive,
      aliases = "inverse_gaussian",
      kernel = "inverse_gaussian",
      parameter_aliases = c(shape = "lambda"),
      non_concave = "log",
      bounded = c("1/mu^2", "inverse"),
      auxiliaries = \(mean, sd) c(lambda = mean * min((mean / sd)^2, 1)),
      information_power = 1,
      priors = \(y) list(lambda = precision_prior(y$mean * (y$mean / y$sd)^2)),
      constant = \(y) -1.5 * log(y) - log_root_two_pi,
      variance = \(lambda) list(0, 0, 0, 1 / lambda),
      linked = on_link_scale
    ),
    # The response is the outcome's logarithm.
    lognormal = new_family(
      "identity",
      read_logarithm,
      aliases = c("log_normal", "log-normal"),
      to_outcome = exp,
      to_response = log,
      distribution = lognormal_distribution(),
      lowest = 0,
      accelerated = "identity",
      least_squares = "identity",
      curved = "identity",
      autoscales = TRUE,
      transformation = "log",
      auxiliaries = \(mean, sd) c(sigma = sd),
      information_power = -2,
      priors = \(y) list(sigma = noise_prior(y$spread)),
      constant = \(y) -y - log_root_two_pi,
      variance = \(sigma) list(0, 0, expm1(sigma^2), 0),
      linked = on_link_scale,
      row_sd = \(y, mean, slope) 1
    ),
    student = new_family(
      "identity",
      read_real,
      aliases = "student_t",
      non_concave = "identity",
      heavy_tails = TRUE,
      distribution = student_distribution(),
      auxiliaries = \(mean, sd) c(sigma = sd, nu = 10),
      unbounded = "nu",
      information_power = -2,
      priors = \(y) {
        list(sigma = noise_prior(y$spread), nu = prior_gamma(2, 0.1))
      },
      constant = \(y) -0.5 - log_root_two_pi,
      variance = \(sigma, nu) list(sigma^2 * nu / pmax(nu - 2, 0), 0, 0, 0),
      linked = on_link_scale,
      start_mean = \(y, link, n) y$middle,
      row_sd = \(y, mean, slope) 1
    ),
    beta = new_family(
      "logit",
      read_share,
      aliases = "beta regression",
      row_cost = 400,
      to_outcome = stats::plogis,
      non_concave = "logit",
      auxiliaries = \(mean, sd) c(phi = 2),
      information_power = 1,
      priors = \(y) {
        list(phi = precision_prior(1 / stats::dlogis(y$mean) / y$sd^2))
      },
      constant = \(y) -stats::dlogis(y, log = TRUE) - log_root_two_pi,
      variance = \(phi) list(0, 1 / (1 + phi), -1 / (1 + phi), 0),
      linked = \(y, link) y,
      start_mean = \(y, link, n) stats::plogis(min(max(y$mean, -10), 10)),
      row_sd = \(y, mean, slope) sd_or_one(y)
    ),
    beta_binomial = new_family(
      "logit",
      read_binomial,
      outcome = "trials",
      aliases = c("betabinomial", "beta-binomial"),
      composite = TRUE,
      per_trial = FALSE,
      row_cost = 900,
      non_concave = "logit",
      auxiliaries = \(mean, sd) c(phi = 5),
      unbounded = "phi",
      priors = \(y) list(phi = precision_prior(1)),
      start_mean = \(y, link, n) (y$mean * n + 0.5) / (n + 1),
      row_sd = \(y, mean, slope) sqrt(mean * (1 - mean)) / slope
    ),
    cumulative = new_family(
      c("logit", "probit"),
      read_ordinal,
      outcome = "ordered",
      aliases = "ordinal",
      row_cost = 150,
      start_mean = \(y, link, n) 0.5,
      row_sd = \(y, mean, slope) 0.5 / slope,
      rarer = \(statistics, n) n - max(statistics$counts)
    ),
    categorical = new_family(
      "logit",
      read_categories,
      outcome = "categories",
      aliases = "multinomial",
      start_mean = \(y, link, n) 0.5,
      row_sd = \(y, mean, slope) 0.5 / slope,
      rarer = \(statistics, n) {
        (n - max(statistics$counts)) / (length(statistics$counts) - 1)
      }
    )
  )
}

on_link_scale <- function(y, link) {
  if (link == "identity") {
    return(y)
  }
  linked <- stats::make.link(link)$linkfun(y)
  replace(linked, !is.finite(linked), 0)
}

linked_counts <- function(y, link) {
  if (link == "log") log(y + 0.5) else on_link_scale(y, link)
}

log_root_two_pi <- log(2 * pi) / 2
