# The families with extra zeros, each made from a `plain` one. See
# R/family-table.R. What they learn of the response is from the other rows.

zero_families <- function(plain) {
  counts <- function(base, mixture, ...) {
    with_zeros(
      plain,
      base,
      mixture,
      links = "log",
      # Counts above zero have a mean of about 1 more than mu.
      start_mean = \(y, link, n) max(y$mean - 1, 0) + 1 / n,
      ...
    )
  }
  list(
    zero_inflated_poisson = counts("poisson", "inflated", aliases = "zip"),
    zero_inflated_negbinomial = counts(
      "neg_binomial_2",
      "inflated",
      aliases = c("zinb", "zero_inflated_neg_binomial_2")
    ),
    zero_inflated_binomial = with_zeros(
      plain,
      "binomial",
      "inflated",
      links = c("logit", "probit", "cloglog", "cauchit")
    ),
    zero_one_inflated_beta = with_zeros(
      plain,
      "beta",
      "separate",
      read = read_closed_share,
      shares = c("zoi", "coi")
    ),
    hurdle_poisson = counts("poisson", "hurdle"),
    hurdle_negbinomial = counts(
      "neg_binomial_2",
      "hurdle",
      aliases = "hurdle_neg_binomial_2"
    ),
    hurdle_gamma = with_zeros(
      plain,
      "Gamma",
      "separate",
      links = "log",
      read = \(...) read_with_zeros(identity, ...)
    ),
    hurdle_lognormal = with_zeros(
      plain,
      "lognormal",
      "separate",
      read = \(...) read_with_zeros(log, ...)
    )
  )
}

# `...` holds other facts.
with_zeros <- function(plain, base, mixture, ...) {
  entry <- plain[[base]]
  inflated <- mixture == "inflated"
  facts <- list(
    kernel = entry$kernel %||% base,
    aliases = character(),
    mixture = mixture,
    shares = if (inflated) "zi" else "hu",
    composite = TRUE,
    curved = entry$links,
    non_concave = if (inflated) entry$links else entry$non_concave,
    least_squares = character(),
    accelerated = character(),
    linear_in_y = FALSE,
    row_cost = entry$row_cost + 100,
    distribution = NULL,
    variance = NULL,
    rarer = \(statistics, n) statistics$specials[[1]]
  )
  facts <- c(facts, list(...))
  replace(entry, names(facts), facts)
}

# A row that is `special` keeps a response that its kernel can take.
read_with_zeros <- function(to_response, y, weights, where) {
  remedy <- "This family needs an outcome of 0 or more."
  y <- read_within(y, where, \(y) y < 0, remedy)
  list(y = to_response(replace(y, y == 0, 1)), special = as.double(y == 0))
}

read_closed_share <- function(y, weights, where) {
  remedy <- "This family needs an outcome from 0 to 1."
  y <- read_within(y, where, \(y) y < 0 | y > 1, remedy)
  special <- (y == 0) + 2 * (y == 1)
  list(y = stats::qlogis(replace(y, special > 0, 0.5)), special = special)
}
