evidence_rows <- function(n = 40) {
  withr::local_seed(1)
  rows <- data.frame(x = rnorm(n, 50, 10), z = runif(n), g = gl(8, 1, n))
  rows$y <- 3 + 0.05 * rows$x + rnorm(8)[rows$g] + rnorm(n)
  rows$count <- rpois(n, 3)
  rows$grade <- cut(rows$y, 4, ordered_result = TRUE)
  rows
}

own_priors <- function(
  ...,
  prior = prior_normal(0, 0.5),
  prior_intercept = prior_normal(1, 2),
  device = "cpu"
) {
  quick_glm(
    ...,
    prior = prior,
    prior_intercept = prior_intercept,
    iter_sampling = 1000,
    device = device
  )
}

expect_evidence <- function(fit, exact, most = 0.05, ...) {
  found <- marginal_likelihood(fit, seed = 1, ...)
  expect_lt(found$mcse, most)
  expect_lt(abs(found$estimate - exact), 4 * found$mcse + 1e-4)
}

log_normal <- function(y, mean, covariance) {
  root <- chol(covariance)
  z <- backsolve(root, y - mean, transpose = TRUE)
  -sum(log(diag(root))) - sum(z^2 + log(2 * pi)) / 2
}

test_back_ends(
  "a normal model with known errors has its exact evidence",
  \(on) {
    rows <- evidence_rows()
    fit <- own_priors(
      y ~ x,
      rows,
      se = 1 + z,
      device = on$device,
      precision = on$precision
    )
    covariance <- 4 +
      0.25 * tcrossprod(rows$x - mean(rows$x)) +
      diag((1 + rows$z)^2)
    expect_evidence(fit, log_normal(rows$y, 1, covariance), device = on$device)
  }
)

test_that("counts under a gamma prior have theirs, also when collapsed", {
  rows <- evidence_rows(1000)
  for (weights in list(rep(1, 1000), rep_len(1:3, 1000))) {
    fit <- quick_glm(
      count ~ 1,
      rows,
      poisson("identity"),
      weights = weights,
      prior_intercept = prior_gamma(2, 3),
      iter_sampling = 1000
    )
    total <- sum(weights * rows$count)
    exact <- 2 *
      log(3) +
      lgamma(2 + total) -
      (2 + total) * log(3 + sum(weights)) -
      sum(weights * lfactorial(rows$count))
    expect_evidence(fit, exact)
  }
})

test_that("a multilevel model's is that of quadrature over its two sds", {
  rows <- evidence_rows()
  fit <- own_priors(
    y ~ z + (1 | g),
    rows,
    prior_aux = prior_normal(1, 2),
    prior_group = prior_cauchy(0, 1)
  )
  fixed <- 4 + 0.25 * tcrossprod(rows$z - mean(rows$z))
  same <- outer(rows$g, rows$g, "==")
  grid <- expand.grid(sigma = seq(0.5, 2.5, 0.04), sd = seq(0.025, 7, 0.05))
  logs <- mapply(
    \(a, b) log_normal(rows$y, 1, fixed + b^2 * same + diag(a^2, 40)),
    grid$sigma,
    grid$sd
  )
  prior <- dnorm(grid$sigma, 1, 2) / pnorm(0.5) * 2 * dcauchy(grid$sd)
  expect_evidence(fit, log(sum(exp(logs + 70) * prior) * 0.04 * 0.05) - 70)
})

test_that("every prior integrates to 1, so no rows have an evidence of 1", {
  rows <- evidence_rows()
  ring <- lapply(0:7, \(i) (i + c(1, 7)) %% 8 + 1)
  kin <- 3 * 0.5^as.matrix(dist(1:8))
  sds <- prior_gamma(5, 3)
  cases <- list(
    list(
      y ~ x + z,
      prior = prior_laplace(1, 2),
      prior_aux = prior_student_t(4, -1, 2)
    ),
    list(
      y ~ x,
      "student",
      prior = prior_gamma(3, 2),
      prior_aux = prior_laplace(1, 2)
    ),
    list(grade ~ x, "cumulative"),
    list(
      grade ~ x,
      "cumulative",
      prior_intercept = prior_normal(c(1, 0, 3), 1:3)
    ),
    list(factor(grade, ordered = FALSE) ~ x, "categorical"),
    list(
      count ~ x,
      "zero_inflated_poisson",
      prior_aux = prior_normal(0.2, 0.5)
    ),
    list(count ~ x, "hurdle_poisson", prior_aux = prior_beta(2, 5)),
    list(
      list(y ~ x, sigma ~ x),
      prior = list(mu = prior_normal(0, 3), sigma = prior_normal(0, 0.1)),
      prior_intercept = list(mu = prior_normal(), sigma = prior_normal(0, 2))
    ),
    list(count ~ (x + z | g), "poisson", prior_group = sds),
    list(y ~ (x | g), prior_aux = sds, prior_group = prior_decov()),
    list(
      count ~ s(x, k = 5) + (z | gr(g, cov = kin)),
      "poisson",
      prior_group = sds
    ),
    list(
      count ~ car(ring, gr = g, type = "bym2"),
      "poisson",
      prior_group = list(car = sds, rhocar = prior_beta(2, 3))
    )
  )
  for (case in cases) {
    fit <- do.call(own_priors, c(case, list(data = rows, prior_only = TRUE)))
    expect_evidence(fit, 0, 0.1)
  }
})

test_that("the reported error is the spread of the estimates", {
  rows <- evidence_rows(12)
  found <- vapply(
    1:30,
    function(seed) {
      fit <- own_priors(
        y > 5 ~ z,
        rows,
        "binomial",
        prior = prior_normal(0, 10),
        seed = seed
      )
      unlist(marginal_likelihood(fit, seed = seed))
    },
    c(0, 0)
  )
  expect_lt(abs(log(sd(found[1, ]) / mean(found[2, ]))), log(1.6))
})

test_that("priors under which a Bayes factor means nothing are refused", {
  rows <- evidence_rows()
  refused <- function(text, ...) {
    expect_input_error(marginal_likelihood(own_priors(..., data = rows)), text)
  }
  refused("`sigma` is a default", y ~ x)
  refused("`sd_g__Intercept` is a default", count ~ (1 | g), "poisson")
  refused("`x` is flat", count ~ x, "poisson", prior = prior_flat())
  refused(
    "`z` is a default",
    count ~ x + z,
    "poisson",
    prior = list(x = prior_normal())
  )
  refused(
    "scaled by the data",
    count ~ x,
    "poisson",
    prior = prior_normal(autoscale = TRUE)
  )
})

test_that("log_prior() is the sum of R's densities, at the centres", {
  rows <- evidence_rows()
  fit <- own_priors(
    list(y ~ x + (z | g), sigma ~ z),
    rows,
    prior = list(x = prior_cauchy(0, 2))
  )
  table <- prior_summary(fit)
  draws <- as.data.frame(fit)
  centre <- fit$model$priors$sd$centres$g[[2]]
  at_centre <- with(
    draws,
    sqrt(
      sd_g__Intercept^2 +
        (centre * sd_g__z)^2 +
        2 * centre * cor_g__Intercept__z * sd_g__Intercept * sd_g__z
    )
  )
  half_t <- \(x, scale) log(2 * dt(x / scale, 3) / scale)
  wanted <- dnorm(draws[[1]] + mean(rows$x) * draws$x, 1, 2, TRUE) +
    dcauchy(draws$x, 0, 2, TRUE) +
    dnorm(
      draws$sigma_Intercept + mean(rows$z) * draws$sigma_z,
      table$location[[3]],
      table$scale[[3]],
      TRUE
    ) +
    dnorm(draws$sigma_z, 0, table$scale[[4]], TRUE) +
    half_t(at_centre, table$scale[[5]]) +
    half_t(draws$sd_g__z, table$scale[[6]])
  expect_values(log_prior(fit), wanted)
  fit <- own_priors(grade ~ x, rows, "cumulative")
  draws <- as.matrix(fit)
  cuts <- dnorm(draws[, -1] - mean(rows$x) * draws[, 1], 1, 2, TRUE)
  expect_values(
    log_prior(fit),
    dnorm(draws[, 1], 0, 0.5, TRUE) + rowSums(cuts) + log(6)
  )
})
