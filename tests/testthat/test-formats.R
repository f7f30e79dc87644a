# tools/fixtures.R wrote these, with the results that they gave then.
fixture <- function(kind, format) {
  readRDS(test_path("fixtures", sprintf("%s-format-%d.rds", kind, format)))
}

for (format in 1:2) {
  saved <- fixture("fit", format)

  test_that(sprintf("fits saved in format %d open whole", format), {
    today <- quick_fit(mtcars$wt, mtcars$am)
    for (name in names(saved$fits)) {
      fit <- saved$fits[[name]]
      expect_identical(fit$format, format)
      expect_equal(
        list(coef(fit), predict(fit), log_lik(fit, ndraws = 2)),
        saved$results[[name]]
      )
      expect_identical(posterior::ndraws(posterior::as_draws(fit)), 40L)
      expect_identical(fit_info(fit)$seed, 1L)
      expect_setequal(names(fit_info(fit)), names(fit_info(today)))
      refit <- suppressWarnings(update(fit, refresh = 0))
      expect_identical(names(coef(refit)), names(coef(fit)))
      longer <- suppressWarnings(extend_fit(fit))
      expect_identical(longer$draws[1:20, , ], fit$draws)
      expect_identical(prior_summary(longer), fit$model$prior_table)
      # Chains that were read into other coordinates would leave the posterior.
      lp <- longer$draws[, , "lp__"]
      expect_lt(abs(mean(lp[21:40, ]) - mean(lp[1:20, ])), 2 * sd(lp[1:20, ]))
    }
    expect_identical(
      summary(saved$fits$matrix)$variable,
      c("alpha", "beta[wt]")
    )
    expect_output(print(saved$fits$matrix), 'the event is "manual"')
    expect_equal(
      predict(saved$fits$formula, mtcars[3:4, ]),
      saved$results$formula[[2]][3:4, ]
    )
  })

  test_that(sprintf("a fit to shards in format %d opens whole", format), {
    fit <- saved$sharded$fit
    expect_equal(predict(fit, mtcars), saved$sharded$predicted)
    expect_output(print(fit), "Shards: +3, visited")
  })

  test_that(sprintf("format %d keeps its rows and random numbers", format), {
    for (case in fixture("formulas", format)) {
      fit <- case$fit
      expect_output(print(fit), "Priors:")
      expect_equal(predict(fit, if (is.null(fit$data)) mtcars), case$predicted)
      if (!is.null(fit$data)) {
        longer <- suppressWarnings(extend_fit(fit, 3))
        expect_equal(longer$draws, case$longer, tolerance = 1e-6)
        expect_identical(nobs(suppressWarnings(update(fit))), nobs(fit))
      }
    }
  })

  test_that(sprintf("checkpoints in format %d resume", format), {
    for (run in fixture("checkpoint", format)) {
      file <- withr::local_tempfile()
      writeBin(run$bytes, file)
      said <- capture_warnings(fit <- eval(run$call))
      expect_identical(any(grepl("default priors of", said)), format == 1)
      expect_gt(fit_info(fit)$resumed_at, 25)
      expect_identical(fit$draws[1:5, , ], run$draws[1:5, , ])
      expect_equal(fit$draws, run$draws, tolerance = 1e-6)
      expect_identical(suppressWarnings(eval(run$call))$draws, fit$draws)
    }
  })
}

test_that("format 1 keeps its other columns and rows, and its helpers", {
  fits <- lapply(fixture("formulas", 1), `[[`, "fit")
  refit <- \(...) suppressWarnings(update(..., refresh = 0))
  expect_true("drat" %in% names(coef(refit(fits$helper, . ~ . + drat))))
  expect_identical(nobs(refit(fits$helper, subset = NULL)), 31L)
  expect_identical(nobs(refit(fits$helper, data = mtcars)), 30L)
  expect_identical(nobs(refit(fits$bare, data = mtcars[1:20, ])), 20L)
  expect_identical(nobs(refit(fits$weightless, weights = rep(1, 32))), 32L)
  expect_identical(ncol(average_effect(fits$helper, "wt", by = "cyl")), 3L)
  expect_output(print(fits$modes), "Do not rely on these draws: several modes")
})

test_that("a checkpoint in format 1 is still refused for other priors", {
  run <- fixture("checkpoint", 1)[[2]]
  file <- withr::local_tempfile()
  writeBin(run$bytes, file)
  run$call$prior <- prior_normal(0, 7)
  expect_error(eval(run$call), "differs in priors")
})

test_that("a fit in a newer format asks for a newer bayesgpu", {
  fit <- saved$fits$matrix
  fit$format <- 99L
  expect_input_error(summary(fit), "Update bayesgpu")
})

test_that("each term and sampler of format 2 opens whole, and goes on", {
  skip_if_not_installed("survival")
  saved <- fixture("terms", 2)
  for (run in saved$runs) {
    expect_output(print(run$fit), "Priors:")
    expect_equal(log_lik(run$fit, ndraws = 2), run$log_lik)
    longer <- suppressWarnings(extend_fit(run$fit, 3))
    expect_identical(longer$draws[1:20, , ], run$fit$draws)
    file <- withr::local_tempfile()
    writeBin(run$bytes, file)
    resumed <- suppressWarnings(eval(run$call))
    expect_gt(fit_info(resumed)$resumed_at, 5)
    expect_identical(prior_summary(resumed), prior_summary(run$fit))
    expect_equal(resumed$draws, run$fit$draws, tolerance = 1e-6)
  }
  expect_equal(predict(saved$imputed$fit), saved$imputed$predicted)
})
