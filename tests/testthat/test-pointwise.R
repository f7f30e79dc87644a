# A device builds a program for each, so it takes every family and every link
# once. BAYESGPU_ALL_CASES=true gives it all of them.
device_cases <- c(
  "gaussian identity",
  "binomial logit",
  "binomial cloglog",
  "binomial cauchit",
  "binomial probit",
  "poisson sqrt",
  "neg_binomial_2 log",
  "Gamma inverse",
  "inverse.gaussian 1/mu^2",
  "lognormal identity",
  "student identity",
  "beta logit",
  "cumulative probit",
  "categorical logit"
)

back_ends_for <- function(name) {
  all <- name %in% device_cases || Sys.getenv("BAYESGPU_ALL_CASES") == "true"
  if (all) double_back_ends else "native"
}

for (name in names(family_cases)) {
  case <- family_cases[[name]]
  test_back_ends(
    paste("each row's draws and summaries are R's own for", name),
    function(back_end) {
      withr::local_seed(1)
      data <- simulate_case(case, 70)
      weights <- sample(1:3, 70, TRUE)
      offset <- if (case$family != "categorical") runif(70, -0.1, 0.1)
      fit <- without_prior_warnings(fit_case(
        case,
        data,
        weights = weights,
        offset = offset,
        iter_sampling = 35
      ))
      on <- \(f, ...) f(fit, ..., device = back_end$device)
      eta <- case_predictors(case, fit, data$x, offset %||% 0)
      means <- case_means(case, fit, eta)
      densities <- case_densities(case, fit, eta, data$y)
      expect_values(on(posterior_linpred), eta)
      expect_values(on(posterior_epred), means)
      expect_values(on(log_lik), densities * rep(weights, each = 140))
      summaries <- \(...) {
        as.matrix(on(predict, ...)[figure_names(c(0.025, 0.975))])
      }
      expect_values(summaries(), column_summaries(means))
      expect_values(summaries(type = "link"), column_summaries(eta))
      expect_same_loo(fit, device = back_end$device)
    },
    back_ends_for(name)
  )

  test_back_ends(
    paste("random outcomes have the distribution of", name),
    function(back_end) {
      withr::local_seed(2)
      data <- simulate_case(case, 50)
      fit <- with_values(
        without_prior_warnings(fit_case(case, data)),
        matrix(data$truth, 4000, length(data$truth), TRUE)
      )
      eta <- case_predictors(case, fit, data$x[1:5, ])
      ours <- posterior_predict(
        fit,
        data$x[1:5, ],
        seed = 1,
        device = back_end$device
      )
      theirs <- case$random(drop(matrix(eta, 20000)), case$aux)
      # Ties make the test conservative.
      test <- suppressWarnings(ks.test(c(ours), theirs))
      expect_gt(test$p.value, 1e-4)
      expect_lt(
        max(abs(cor(ours, method = "spearman") - diag(5))),
        4.5 / sqrt(4000)
      )
      expect_values(
        ours,
        posterior_predict(fit, data$x[1:5, ], seed = 1, threads = 1)
      )
    },
    back_ends_for(name)
  )
}

# Of 20,000 outcomes, in up to 20 bins of about equal probability.
expect_distribution <- function(y, cdf, quantile) {
  cuts <- unique(quantile(1:19 / 20))
  shares <- diff(c(0, cdf(cuts), 1))
  seen <- tabulate(findInterval(y, cuts, left.open = TRUE) + 1, length(shares))
  used <- shares > 0
  expect_identical(sum(seen[used]), length(y))
  expect_gt(chisq.test(seen[used], p = shares[used])$p.value, 1e-4)
}

outcomes_at <- function(fit, values, ...) {
  fit <- with_values(fit, matrix(values, 20000, length(values), TRUE))
  c(posterior_predict(fit, data.frame(row = 1), seed = 3, ...))
}

test_that("counts are right from tiny means to huge ones", {
  rows <- data.frame(y = c(1, 4, 2), n = 9)
  poisson <- quick_glm(y ~ 1, rows, "poisson")
  for (mean in c(0.1, 29, 31, 400, 1e9, 1e16)) {
    y <- outcomes_at(poisson, log(mean))
    mean <- exp(log(mean))
    expect_distribution(y, \(q) ppois(q, mean), \(p) {
      round(qnorm(p, mean, sqrt(mean)))
    })
  }
  binomial <- quick_glm(cbind(y, n - y) ~ 1, rows, "binomial")
  for (n in c(2, 70, 5000, 1e10)) {
    for (p in c(0.02, 0.5, 0.93)) {
      y <- outcomes_at(binomial, qlogis(p), trials = n)
      expect_distribution(y, \(q) pbinom(q, n, p), \(u) qbinom(u, n, p))
    }
  }
})

test_that("shapes below 1 give the right outcomes, and so can a test fail", {
  rows <- data.frame(y = c(0.1, 0.4, 0.2))
  y <- outcomes_at(quick_glm(y ~ 1, rows, Gamma("log")), c(0, 0.05))
  expect_distribution(y, \(q) pgamma(q, 0.05, 0.05), \(p) qgamma(p, 0.05, 0.05))
  expect_failure(expect_gt(ks.test(y, pgamma, 0.055, 0.055)$p.value, 1e-4))
  y <- outcomes_at(quick_glm(y ~ 1, rows, "beta"), c(qlogis(0.2), 0.8))
  expect_distribution(y, \(q) pbeta(q, 0.16, 0.64), \(p) qbeta(p, 0.16, 0.64))
})

test_back_ends(
  "quantiles are R's own for any draws, ties and probabilities",
  function(back_end) {
    withr::local_seed(3)
    fit <- quick_glm(y ~ 1, mixed_rows())
    makers <- list(
      rnorm,
      rcauchy,
      seq_len,
      \(n) -seq_len(n),
      \(n) rpois(n, 0.3),
      numeric
    )
    for (count in c(2, 3, 30, 31, 64, 65, 1000)) {
      for (make in makers) {
        values <- make(count)
        probs <- sample(c(0, 1, 0.5, 0.5, runif(3)))
        shaped <- with_values(fit, cbind(values, 1))
        ours <- predict(
          shaped,
          data.frame(a = 1),
          probs = probs,
          device = back_end$device
        )
        expect_values(unlist(ours), column_summaries(cbind(values), probs))
      }
    }
  },
  double_back_ends
)

test_back_ends(
  "sparse rows give what dense ones do",
  function(back_end) {
    withr::local_seed(5)
    x <- Matrix::rsparsematrix(300, 12, 0.1)
    fit <- quick_fit(x, rbinom(300, 1, 0.4))
    eta <- as.matrix(fit) %*% t(cbind(1, as.matrix(x)))
    expect_values(posterior_linpred(fit, device = back_end$device), eta)
    expect_values(posterior_linpred(fit, newdata = as.matrix(x)), eta)
    expect_same_loo(fit, device = back_end$device)
  },
  double_back_ends
)

test_that("results do not depend on the thread count", {
  data <- simulate_logit(3000)
  fit <- quick_fit(data$x, data$y)
  for (f in list(predict, bayes_R2, \(...) average_effect(..., variable = 1))) {
    expect_identical(f(fit, threads = 1), f(fit, threads = 3))
  }
})

test_that("residuals and predictive intervals summarise the matrices", {
  rows <- mixed_rows()
  fit <- quick_glm(cbind(hits, trials - hits) ~ x, rows, "binomial")
  shares <- rep(rows$hits / rows$trials, each = 120)
  expect_values(
    as.matrix(residuals(fit)),
    column_summaries(shares - posterior_epred(fit))
  )
  expect_identical(fitted(fit), predict(fit))
  outcomes <- posterior_predict(fit, seed = 7)
  expect_true(all(t(outcomes) <= rows$trials) && any(outcomes > 1))
  expect_equal(
    predictive_interval(fit, 0.8, seed = 7),
    predictive_interval(outcomes, 0.8)
  )
  expect_values(
    as.matrix(predict(fit, type = "prediction", seed = 7)),
    column_summaries(outcomes)
  )
  expect_input_error(
    residuals(quick_glm(grade ~ x, rows, "cumulative")),
    "has no residuals"
  )
})

test_that("trials and known errors enter the likelihood and the outcomes", {
  rows <- mixed_rows()
  each <- \(x) rep(x, each = 120)
  counts <- quick_glm(
    cbind(hits, trials - hits) ~ x,
    rows,
    "binomial",
    weights = w
  )
  expected <- dbinom(
    each(rows$hits),
    each(rows$trials),
    posterior_epred(counts),
    TRUE
  )
  expect_values(log_lik(counts), expected * each(rows$w))
  shares <- quick_glm(hits / trials ~ x, rows, "binomial", weights = trials)
  expected <- dbinom(
    each(rows$hits),
    each(rows$trials),
    posterior_epred(shares),
    TRUE
  )
  expect_values(log_lik(shares), expected)
  expect_values(log_lik(shares, rows), expected)
  expect_gt(
    min(posterior_predict(shares, data.frame(x = 1, trials = 1000))),
    300
  )

  known <- quick_glm(y ~ x, rows, se = z, weights = w)
  means <- posterior_epred(known)
  expect_values(
    log_lik(known),
    dnorm(each(rows$y), means, each(rows$z), TRUE) * each(rows$w)
  )
  expect_equal(
    sd((posterior_predict(known, seed = 1) - means) / each(rows$z)),
    1,
    tolerance = 0.03
  )
})

test_that("two categories each have their probability", {
  fit <- quick_glm(event ~ x, mixed_rows(), "categorical")
  means <- posterior_epred(fit)
  expect_identical(dimnames(means)[[3]], c("no", "yes"))
  expect_values(means[, , "yes"], plogis(posterior_linpred(fit)))
  expect_identical(attr(posterior_predict(fit), "levels"), c("no", "yes"))
})

test_that("`ndraws` takes the same draws each time, and set.seed() works", {
  fit <- quick_glm(y ~ x, mixed_rows())
  expect_identical(
    posterior_epred(fit, ndraws = 3),
    posterior_epred(fit)[c(20, 60, 100), ]
  )
  again <- \() withr::with_seed(1, posterior_predict(fit))
  expect_identical(again(), again())
  expect_false(identical(posterior_predict(fit), posterior_predict(fit)))
  expect_input_error(posterior_epred(fit, ndraws = 121), "from 1 to 120")
})

test_that("simulate() gives outcomes in the form that was fitted", {
  rows <- mixed_rows()
  first <- \(...) simulate(quick_glm(..., data = rows), 2, seed = 1)$sim_1
  expect_identical(
    levels(first(event ~ x, family = "binomial")),
    c("no", "yes")
  )
  expect_s3_class(first(grade ~ x, family = "cumulative"), "ordered")
  expect_equal(
    rowSums(first(cbind(hits, trials - hits) ~ x, family = "binomial")),
    rows$trials
  )
  fit <- quick_glm(y ~ x, rows)
  expect_identical(dim(simulate(fit, 500)), c(120L, 500L))
  expect_gt(cor(rowMeans(simulate(fit, 500, seed = 1)), fitted(fit)$mean), 0.99)
})

test_that("a mean outside the family's range is NaN, with a warning", {
  rows <- transform(mixed_rows(), count = count + round(5 * z))
  fit <- without_prior_warnings(quick_glm(count ~ z, rows, poisson("identity")))
  far <- data.frame(z = -100, count = 1)
  expect_warning(
    outcomes <- posterior_predict(fit, far),
    class = "bayesgpu_prediction_warning"
  )
  expect_true(all(is.nan(outcomes)))
  expect_true(all(log_lik(fit, far) == -Inf))
})

test_that("a matrix that cannot fit in memory is refused at once", {
  fit <- quick_glm(y ~ x, mixed_rows())
  local_replacement("machine_memory", \() 1e5)
  expect_error(
    log_lik(fit),
    "115.2 kB.*`ndraws`",
    class = "bayesgpu_memory_error"
  )
  expect_identical(nrow(predict(fit)), 120L)
})

test_that("large jobs take the fit's device, or the CPU if that fails", {
  skip_without_opencl()
  data <- simulate_logit(1000)
  fit <- quick_fit(data$x, data$y, device = "opencl")
  expected <- predict(fit, device = "cpu")
  folder <- withr::local_tempdir()
  file.copy(kernel_folder(), folder, recursive = TRUE)
  links <- file.path(folder, "kernels", "links.cl")
  writeLines(
    sub("/ (1 + odds)", "/ (2 + odds)", readLines(links), fixed = TRUE),
    links
  )
  local_replacement("kernel_folder", \() dirname(links))
  expect_identical(expect_silent(predict(fit)), expected)
  local_replacement("min_device_values", 1)
  expect_warning(
    ours <- predict(fit),
    "where the host gave",
    class = "bayesgpu_device_warning"
  )
  expect_identical(ours, expected)
  expect_error(
    predict(fit, device = best_device()$id),
    class = "bayesgpu_device_error"
  )
})
