rows <- withr::with_seed(1, {
  year <- sample(1990:2020, 600, TRUE)
  data.frame(year, t = (year - 2005) / 9, z = rnorm(600), f = gl(3, 1, 600))
})

# Every mean is within half a standard error, and every sd near that error.
is_as_likelihood <- function(fit, peer) {
  errors <- sqrt(diag(vcov(peer)))[names(coef(peer))]
  draws <- as.matrix(fit)[, names(errors), drop = FALSE]
  shifts <- abs(colMeans(draws) - coef(peer)) / errors
  ratios <- apply(draws, 2, sd) / errors
  structure(
    all(shifts < 0.5, ratios > 0.8, ratios < 1.25),
    figures = toString(signif(c(shifts, ratios), 2))
  )
}

expect_as_likelihood <- function(formula, data, family, ..., peer = NULL) {
  peer <- peer %||% suppressWarnings(glm(formula, family, data))
  expect_no_warning(
    fit <- quick_glm(formula, data, family, ..., iter_sampling = 400)
  )
  agrees <- is_as_likelihood(fit, peer)
  expect(agrees, paste(deparse1(formula), "gave", attr(agrees, "figures")))
  invisible(fit)
}

with_y <- function(y) replace(rows, "y", list(eval(substitute(y), rows)))

test_that("years in powers and interactions get maximum likelihood", {
  withr::local_seed(1)
  cubic <- y ~ year + I(year^2) + I(year^3)
  expect_as_likelihood(cubic, with_y(rnorm(600, t + t^2 - t^3)), gaussian())
  events <- with_y(rbinom(600, 1, plogis(t - t^2 / 2)))
  expect_as_likelihood(y ~ year + I(year^2), events, binomial())
  counts <- with_y(rpois(600, exp(t * (as.integer(f) + z) / 3)))
  for (sparse in c(FALSE, TRUE)) {
    expect_as_likelihood(y ~ year * (f + z), counts, poisson(), sparse = sparse)
  }
  # The check can fail: these priors know nothing of the square.
  narrow <- suppressWarnings(quick_glm(
    y ~ year + I(year^2),
    events,
    binomial(),
    prior = prior_normal(0, 2.5, autoscale = TRUE)
  ))
  expect_false(
    is_as_likelihood(narrow, glm(y ~ year + I(year^2), binomial, events))
  )
})

test_that("outcomes in dollars get maximum likelihood under every link", {
  withr::local_seed(1)
  prices <- with_y(rgamma(600, 50, 50 / (3e5 + 4e4 * t)))
  for (name in c("gaussian", "Gamma", "inverse.gaussian", "poisson")) {
    data <- if (name == "poisson") with_y(rpois(600, 3e5 + 4e2 * t)) else prices
    for (link in check_family(name)$links) {
      expect_as_likelihood(y ~ year, data, get(name)(link))
    }
  }
  expect_as_likelihood(y ~ year, prices, "student", peer = lm(y ~ year, prices))
  expect_as_likelihood(y ~ 0 + f + year, prices, Gamma("log"))
  expect_as_likelihood(y ~ 0 + f, prices, gaussian())
})

test_that("a table of counts is not shrunk for having few rows", {
  admissions <- as.data.frame(UCBAdmissions)
  expect_as_likelihood(Freq ~ Admit * Gender * Dept, admissions, poisson())
})

test_that("a short series gets its curve, and many twins are not widened", {
  withr::local_seed(1)
  short <- data.frame(year = 2001:2012, y = (1:12 - 5)^2 + rnorm(12))
  fit <- quick_glm(y ~ year + I(year^2), short, iter_sampling = 400)
  expect_equal(coef(fit)[[3]], 1, tolerance = 0.1)
  x <- rnorm(40) + matrix(rnorm(320, 0, 0.05), 40)
  y <- x[, 1] + rnorm(40)
  scales <- prior_summary(quick_xy(x, y))$scale[2:9]
  expect_equal(scales, 2.5 * sd(y) / apply(x, 2, sd), tolerance = 0.1)
})

test_that("offsets get maximum likelihood", {
  withr::local_seed(1)
  lake <- data.frame(level = LakeHuron[-1], before = LakeHuron[-98])
  expect_as_likelihood(level ~ offset(before), lake, gaussian())
  events <- with_y(rbinom(600, 1, plogis(z + t)))
  expect_as_likelihood(y ~ z + offset(year / 9), events, binomial())
  counts <- with_y(rpois(600, exp(1 + t / 2)))
  expect_as_likelihood(y ~ year + offset(40 + z / 99), counts, poisson())
})

test_that("a long tail or a missing-value code does not narrow the prior", {
  withr::local_seed(1)
  x <- rlnorm(2000, 0, 3)
  tail <- data.frame(x, y = rbinom(2000, 1, plogis(x / 2 - 1)))
  expect_as_likelihood(y ~ x, tail, binomial())
  events <- with_y(rbinom(600, 1, plogis(z)))
  coded <- rbind(events, replace(events[1, ], c("z", "y"), list(1e20, 1)))
  peer <- glm(y ~ z, binomial, events)
  expect_as_likelihood(y ~ z, coded, binomial(), peer = peer)
})

test_that("a precise outcome gets its shape, however steep its trend", {
  withr::local_seed(1)
  precise <- with_y(rgamma(600, 2000, 2000 / exp(12 + 2 * t)))
  fit <- expect_as_likelihood(y ~ year, precise, Gamma("log"))
  shape <- MASS::gamma.shape(glm(y ~ year, Gamma("log"), precise))
  expect_lt(abs(coef(fit)[["shape"]] - shape$alpha), shape$SE / 2)

  counts <- with_y(rnbinom(600, size = 800, mu = exp(10 + 2 * t)))
  peer <- MASS::glm.nb(y ~ year, counts)
  fit <- expect_as_likelihood(y ~ year, counts, "neg_binomial_2", peer = peer)
  expect_lt(abs(coef(fit)[["phi"]] - peer$theta), peer$SE.theta / 2)

  shares <- with_y(rbeta(600, 5000 * plogis(t), 5000 * plogis(-t)))
  phi <- coef(quick_glm(y ~ year, shares, "beta"))[["phi"]]
  expect_lt(abs(log(phi / 5000)), 3 * sqrt(2 / 600))
})

test_that("known errors set the unit of outcomes that happen to agree", {
  trials <- data.frame(y = c(0.30, 0.31, 0.29), s = c(0.2, 0.1, 0.3))
  fit <- quick_glm(y ~ 1, trials, se = s, iter_sampling = 1000)
  expect_equal(summary(fit)$sd, sum(trials$s^-2)^-0.5, tolerance = 0.07)
})

test_that("group sds follow neither sigma nor their slope's units or origin", {
  withr::local_seed(1)
  g <- gl(20, 3)
  y <- rnorm(20, 0, 100)[g] + rnorm(60)
  precise <- quick_groups(y ~ (1 | g), iter_sampling = 300, iter_warmup = 300)
  expect_equal(sigma(precise), sigma(lm(y ~ g)), tolerance = 0.1)

  g <- gl(30, 20)
  x <- rnorm(600)
  y <- rnorm(30)[g] + rnorm(30, 1)[g] * x + rnorm(600)
  fit <- function(x) {
    quick_groups(y ~ x + (x | g), iter_sampling = 400, iter_warmup = 300)
  }
  plain <- fit(x)
  moved <- fit(2000 + x / 1000)
  expect_true(prior_summary(moved)$centered[[4]])
  # The intercepts' sd, and one level's intercept, where `x` is 0.
  at_zero <- with(as.data.frame(moved), {
    shift <- 2000 * sd_g__x
    variance <- (sd_g__Intercept - shift)^2 +
      2 * shift * sd_g__Intercept * (1 + cor_g__Intercept__x)
    effect <- `r_g[1,Intercept]` + 2000 * `r_g[1,x]`
    cbind(sqrt(variance), sd_g__x / 1000, effect)
  })
  names <- c("sd_g__Intercept", "sd_g__x", "r_g[1,Intercept]")
  wanted <- as.matrix(plain)[, names]
  z <- z_scores(
    array(at_zero, c(400, 4, 3)),
    colMeans(wanted),
    apply(wanted, 2, sd),
    min(summary(plain)$ess_bulk)
  )
  expect_lt(max(abs(z)), 4)
})

test_that("effects that fixed columns nearly cancel get REML's estimates", {
  skip_if_not_installed("lme4")
  withr::local_seed(1)
  d <- expand.grid(year = 1991:2000, g = gl(16, 1), f = gl(2, 1))
  d$y <- rnorm(320, rnorm(16)[d$g] + rnorm(16, 0, 0.2)[d$g] * (d$year - 1995))
  # Each coefficient's mean and sd, and the effects' sd.
  expect_as_reml <- function(formula, peer = formula) {
    fit <- quick_glm(formula, d, iter_sampling = 500)
    peer <- suppressWarnings(suppressMessages(lme4::lmer(peer, d)))
    table <- coef(summary(peer))
    draws <- as.matrix(fit)
    fixed <- draws[, rownames(table)]
    expect_lt(max(abs(colMeans(fixed) - table[, 1]) / table[, 2]), 0.5)
    expect_lt(max(abs(log(apply(fixed, 2, sd) / table[, 2]))), log(1.25))
    sd <- draws[, grep("^sds?_", colnames(draws))]
    expect_lt(abs(median(sd) - sqrt(c(lme4::VarCorr(peer)$g))), sd(sd) / 2)
  }
  slopes <- y ~ year + g + (0 + year | g)
  expect_as_reml(slopes)
  expect_as_reml(y ~ year + g + s(g, year, bs = "re"), slopes)
  expect_as_reml(y ~ year:g + (1 | g))

  scales <- function(formula, ...) {
    fit <- quick_glm(formula, d, ..., prior_only = TRUE)
    with(prior_summary(fit), setNames(scale, variable))
  }
  spread <- scales(list(y ~ 1, sigma ~ g + (0 + year | g)))
  expect_gt(spread[["sigma_g2"]], 1000 * spread[["sd_g__sigma_year"]])
  long <- d[rep(1:320, 40), ]
  expect_equal(
    prior_summary(quick_glm(slopes, long, prior_only = TRUE))$scale,
    unname(scales(slopes)),
    tolerance = 0.01
  )
  # Nothing is widened for effects that the data tells apart, or never can.
  plain <- scales(y ~ year + g)
  for (formula in c(y ~ year + g + (year | g), y ~ year + g + (1 | f))) {
    expect_identical(scales(formula)[names(plain)], plain)
  }
  expect_input_error(scales(y ~ (0 + f + year | g)), "where `year` is 0")
})

test_that("so it is with hundreds of levels, which the joint sampler takes", {
  withr::local_seed(1)
  panel <- function(levels) {
    d <- expand.grid(year = 2001:2008, g = gl(levels, 1))
    slopes <- rnorm(levels, 0, 0.3)
    d$y <- rnorm(
      nrow(d),
      rnorm(levels)[d$g] + slopes[d$g] * (d$year - 2004),
      0.3
    )
    structure(d, sd = sqrt(mean(slopes^2)))
  }
  formula <- y ~ g + (0 + year | g)
  d <- panel(110)
  fit <- quick_glm(formula, d, iter_sampling = 100)
  expect_identical(fit_info(fit)$algorithm, "joint")
  sd <- mean(as.matrix(fit)[, "sd_g__year"])
  expect_equal(sd, attr(d, "sd"), tolerance = 0.1)
  for (sparse in c(FALSE, TRUE)) {
    priors <- prior_summary(quick_glm(
      formula,
      panel(520),
      sparse = sparse,
      prior_only = TRUE,
      chains = 1,
      iter_warmup = 0,
      iter_sampling = 2
    ))
    # A level's coefficient must make up for its slope over 2,000 years.
    expect_gt(min(priors$scale[c(2:520, 522)] / c(rep(2004, 519), 1)), 0.3)
  }
})

# The largest z-score between two fits' means of the same rows.
largest_gap <- function(draws, other) {
  error <- function(x) {
    apply(x, 2, \(one) posterior::mcse_mean(matrix(one, ncol = 4)))
  }
  gaps <- colMeans(draws) - colMeans(other)
  max(abs(gaps) / sqrt(error(draws)^2 + error(other)^2))
}

test_that("other units and origins change predictions only by those units", {
  withr::local_seed(1)
  families <- list(gaussian(), Gamma("log"), Gamma(), poisson(), binomial())
  for (family in rep(families, 2)) {
    data <- data.frame(a = rnorm(300), b = rexp(300), size = runif(300, 1, 3))
    mean <- with(data, exp(a / 3 - a^2 / 10 + b / 5))
    data$y <- switch(
      family$family,
      poisson = rpois(300, data$size * mean),
      binomial = rbinom(300, 1, mean / (1 + mean)),
      rgamma(300, 9, 9 / mean)
    )
    formula <- y ~ a * b + I(a^2)
    if (family$link == "log") {
      formula <- update(formula, ~ . + offset(log(size)))
    }
    unit <- \() 10^runif(1, -6, 6)
    times <- if (family$family %in% c("gaussian", "Gamma")) unit() else 1
    plus <- if (family$family == "gaussian") runif(1, -1e3, 1e3) else 0
    other <- data.frame(
      a = (data$a + runif(1, -100, 100)) * unit(),
      b = (data$b + runif(1, -100, 100)) * -unit(),
      size = data$size * unit(),
      y = (data$y + plus) * times
    )
    means <- function(data, ...) {
      fit <- quick_glm(formula, data, family, ..., iter_sampling = 250)
      posterior_epred(fit, data[1:5, ])
    }
    expect_lt(largest_gap(means(data), means(other) / times - plus), 4.5)
  }
  # The check can fail: these priors are in the columns' units.
  fixed <- \(data) suppressWarnings(means(data, prior = prior_normal()))
  expect_gt(largest_gap(fixed(data), fixed(other)), 4.5)
})

test_that("the rule is the same for dense, sparse, weighted and sharded rows", {
  withr::local_seed(1)
  x <- model.matrix(~ f * year + I(z > 2) + I(year^2), rows)[, -1]
  x <- cbind(x, matrix(rbinom(6000, 1, 0.05), 600))
  y <- rpois(600, 3)
  priors <- \(...) prior_summary(quick_xy(..., family = "poisson"))[-1]
  dense <- priors(x, y)
  expect_identical(priors(Matrix::Matrix(x, sparse = TRUE), y), dense)
  shards <- as_shards(list(X = x, y = y), rep(1:3, 200))
  expect_equal(priors(shards), dense, tolerance = 0.1)
  times <- rep(1:3, 200)
  again <- rep(1:600, times)
  expect_identical(priors(x, y, weights = times), priors(x[again, ], y[again]))
  # Past this many columns, those that are far from zero are still compared.
  local_replacement("max_compared_columns", 6)
  for (form in list(x, Matrix::Matrix(x, sparse = TRUE))) {
    expect_gt(priors(form, y)$scale[[4]], dense$scale[[4]] / 2)
  }
})

test_that("a rare indicator, separation and collinearity are shrunk", {
  withr::local_seed(1)
  x <- rep(1:0, c(12, 99988))
  rare <- quick_fit(x, pmax(x, rbinom(1e5, 1, 0.5)), iter_sampling = 500)
  exact <- grid_posterior(list(cells(-2, 14, 400)), function(beta) {
    12 * plogis(beta, log.p = TRUE) + dnorm(beta, 0, 2.5, log = TRUE)
  })
  expect_equal(coef(rare)[[2]], unname(exact$mean), tolerance = 0.1)

  scales <- \(...) prior_summary(suppressWarnings(quick_fit(...)))$scale[-1]
  per_sd <- \(x, width = 2.5) unname(signif(width / apply(x, 2, sd), 3))
  z <- cbind(rows$z)
  expect_identical(scales(z, z > 0), per_sd(z))
  twins <- cbind(z, 2 * z + 1)
  expect_identical(scales(twins, rows$t > 0), per_sd(twins))
  wide <- matrix(runif(60 * 55), 60)
  expect_identical(scales(wide, rep(0:1, 30)), per_sd(wide, 1))
})
