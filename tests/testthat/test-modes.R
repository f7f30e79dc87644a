# Two clusters, of which one has one row more.
clusters <- withr::with_seed(1, c(rnorm(20, 6, 0.3), rnorm(19, -6, 0.3)))

clustered_fit <- function(...) {
  suppressWarnings(
    quick_xy(
      NULL,
      clusters,
      "student",
      prior_intercept = prior_normal(0, 10),
      prior_aux = list(sigma = prior_exponential(), nu = prior_gamma(2e5, 4e5)),
      ...
    ),
    classes = c("bayesgpu_modes_warning", "bayesgpu_prior_warning")
  )
}

# The z-score of the share of draws above `cut`, against the exact share.
share_score <- function(fit, exact, cut) {
  above <- fit$draws[, , 1] > cut
  share <- sum(exact$weights[exact$grid[[1]] > cut])
  size <- min(posterior::ess_basic(above), length(above), na.rm = TRUE)
  (mean(above) - share) / sqrt(share * (1 - share) / max(size, 400))
}

test_that("two modes get their exact shares", {
  exact <- grid_posterior(
    list(cells(-8, 8, 800), cells(0, 8, 200)),
    function(location, sigma) {
      row <- \(y) dt((y - location) / sigma, 0.5, log = TRUE) - log(sigma)
      dnorm(location, 0, 10, TRUE) - sigma + sum_rows(row, clusters)
    }
  )
  fit <- clustered_fit(iter_sampling = 2000)
  expect_lt(abs(share_score(fit, exact, 0)), 4)
  expect_output(print(fit), "converged.*Heed the warnings: .*several modes")
  # The check can fail: these chains stay where they start.
  real <- starting_point
  local_replacement("starting_point", function(...) {
    replace(real(...), "mode_jumps", FALSE)
  })
  stuck <- suppressWarnings(clustered_fit(iter_sampling = 500))
  expect_gt(abs(share_score(stuck, exact, 0)), 4)
})

test_back_ends("modes of very different widths get their shares", \(where) {
  fit <- suppressWarnings(
    quick_xy(
      NULL,
      4,
      se = 1,
      prior_intercept = prior_student_t(1, 0, 0.005),
      iter_sampling = 2500,
      device = where$device,
      precision = where$precision
    )
  )
  exact <- grid_posterior(list(cells(-3, 10, 130000)), function(mean) {
    dcauchy(mean, 0, 0.005, TRUE) + dnorm(4, mean, log = TRUE)
  })
  expect_length(fit$modes$shares, 2)
  for (cut in c(0, 0.01, 1, 4)) {
    expect_lt(abs(share_score(fit, exact, cut)), 4)
  }
  exact_lp <- with(as.data.frame(fit), {
    dcauchy(`(Intercept)`, 0, 0.005, TRUE) + dnorm(4, `(Intercept)`, log = TRUE)
  })
  expect_lt(sd(c(fit$draws[, , "lp__"]) - exact_lp), 1e-4)
})

test_that("chains that jump go on as if they had never stopped", {
  whole <- clustered_fit(iter_sampling = 60, iter_warmup = 50)
  half <- clustered_fit(iter_warmup = 50)
  expect_same_draws(suppressWarnings(extend_fit(half)), whole)
})
