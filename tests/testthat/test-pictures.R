skip_if_not_installed("bayesplot")
rows <- mixed_rows()

# Drawing finds what building a plot does not.
expect_drawn <- function(plot) {
  withr::local_pdf(NULL)
  expect_silent(suppressMessages(print(plot)))
  invisible(plot$data)
}

test_that("plot() shows intervals, traces, ranks and densities", {
  x <- cbind("a b" = rows$x, "{c},d" = rows$z)
  for (chains in c(1, 4)) {
    fit <- quick_xy(x, rows$y, chains = chains)
    for (type in c("trace", "rank", "density")) {
      table <- expect_drawn(plot(fit, type))
      expect_setequal(
        as.character(table[["parameter"]] %||% table[["Parameter"]]),
        names(coef(fit))
      )
    }
  }
  expect_values(expect_drawn(plot(fit))$ll, confint(fit)[, 1])
  expect_identical(as.character(plot(fit, pars = "a b")$data$parameter), "a b")
  expect_identical(
    as.character(plot(fit, regex_pars = "^s")$data$parameter),
    "sigma"
  )
  expect_input_error(plot(fit, pars = "b"), "`pars` must be among")
  withr::local_seed(1)
  wide <- quick_xy(matrix(rnorm(120 * 12), 120), rows$y)
  expect_message(plot(wide, "trace"), "Showing 12 of 14")
})

test_that("bayesplot's own functions take a fit", {
  fit <- quick_glm(y ~ x, rows, algorithm = "nuts")
  sampler <- bayesplot::nuts_params(fit)
  density <- bayesplot::log_posterior(fit)
  cell <- sampler$Chain == 2 &
    sampler$Iteration == 5 &
    sampler$Parameter == "energy__"
  expect_identical(
    sampler$Value[cell],
    fit$sampler_diagnostics[5, 2, "energy__"],
    ignore_attr = TRUE
  )
  expect_identical(density$Value, c(fit$draws[, , "lp__"]))
  expect_identical(
    bayesplot::mcmc_intervals_data(fit)$m,
    unname(apply(as.matrix(fit), 2, median))
  )
  withr::local_pdf(NULL)
  expect_s3_class(bayesplot::mcmc_trace(fit, np = sampler), "ggplot")
  expect_s3_class(bayesplot::mcmc_nuts_energy(sampler), "ggplot")
  skip_if_not_installed("gridExtra")
  expect_s3_class(
    bayesplot::mcmc_nuts_acceptance(sampler, density),
    "bayesplot_grid"
  )
})

check_of <- function(...) expect_drawn(bayesplot::pp_check(..., seed = 1))

test_that("calibration bins the rows by their fitted probability", {
  fit <- quick_glm(cbind(hits, trials - hits) ~ x, rows, "binomial")
  table <- check_of(fit)
  bins <- ceiling(rank(rows$x) / 12)
  expect_values(
    table$observed,
    rowsum(rows$hits, bins) / rowsum(rows$trials, bins)
  )
  expect_true(all(table$lower < table$x & table$x < table$upper))
  grouped <- check_of(fit, group = "text")
  expect_identical(levels(grouped$group), c("text = u", "text = v"))
  expect_true(all(grouped$lower < grouped$x & grouped$x < grouped$upper))
})

test_that("a rootogram shows zeros that the model misses", {
  rows$count[1:40] <- 0
  table <- check_of(quick_glm(count ~ offset(log(exposure)), rows, "poisson"))
  expect_values(table$observed[1:5], tabulate(rows$count + 1)[1:5])
  expect_identical(sum(table$observed), 120)
  expect_gt(table$observed[[1]], table$upper[[1]])
  large <- check_of(quick_glm(
    I(1000 * count + 5000) ~ x,
    rows,
    "neg_binomial_2"
  ))
  expect_lte(nrow(large), 63)
  expect_identical(sum(large$observed), 120)
})

test_that("levels get bars, and numbers get densities", {
  table <- check_of(quick_glm(grade ~ x, rows, "cumulative"), group = "flag")
  expect_values(table$observed, table(rows$grade, rows$flag))
  curves <- check_of(quick_glm(y ~ x, rows), ndraws = 7)
  areas <- tapply(curves$density, curves$draw, sum) * diff(curves$x[1:2])
  expect_values(areas, rep(1, 7), 0.03)
  expect_input_error(
    check_of(quick_glm(y ~ x, rows), "rootogram"),
    '"density", "loo_pit", "stat"'
  )
})

test_that("statistics are by group, and count each row by its weight", {
  fit <- quick_glm(y ~ g, rows, weights = w)
  local_replacement("simulated_at_once", 2000)
  table <- check_of(fit, stat = median, group = "g")
  long <- rows[rep(1:120, rows$w), ]
  expect_values(table$observed[1:3], tapply(long$y, long$g, median))
  expect_values(
    tapply(table$simulated, table$group, mean),
    tapply(long$y, long$g, mean),
    0.05
  )
  expect_identical(anyDuplicated(table$simulated), 0L)

  counted <- quick_glm(
    y ~ 1,
    data.frame(y = 1:0, n = c(280, 720)),
    "binomial",
    weights = n
  )
  expect_equal(
    sd(check_of(counted, stat = "mean")$simulated),
    sqrt(2 * 0.28 * 0.72 / 1000),
    tolerance = 0.25
  )
  expect_message(
    bayesplot::pp_check(quick_glm(y ~ 1, rows, weights = z)),
    "counts once"
  )
  expect_input_error(check_of(fit, stat = range), "one number")
})

test_that("a prior check and bayesplot's own checks work", {
  prior <- quick_glm(event ~ x, rows, "binomial", prior_only = TRUE)
  expect_gt(diff(range(check_of(prior)$simulated)), 0.7)
  fit <- quick_glm(y ~ x, rows)
  expect_identical(
    bayesplot::pp_check(fit, "intervals", x = rows$x)$data$y_obs,
    rows$y
  )
  expect_identical(
    nlevels(bayesplot::pp_check(fit, "dens_overlay", group = "g")$data$group),
    3L
  )
})

test_that("bayesplot reads a fit's convergence, and a check's `x`", {
  skip_if_not_installed("bayesplot")
  fit <- quick_glm(mpg ~ wt, mtcars)
  expect_values(bayesplot::rhat(fit), summary(fit)$rhat)
  expect_values(
    bayesplot::neff_ratio(fit, "wt"),
    summary(fit)$ess_bulk[[2]] / 120
  )
  expect_values(
    bayesplot::pp_check(fit, "intervals", x = "wt")$data$x,
    mtcars$wt
  )
  expect_input_error(bayesplot::pp_check(fit, "loo_pit_overlay"), "`type`")
})
