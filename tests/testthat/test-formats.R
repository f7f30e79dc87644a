# tools/fixtures.R wrote these, with the results that they gave then.
saved <- readRDS(test_path("fixtures", "fit-format-1.rds"))

test_that("fits saved in format 1 open whole", {
  today <- quick_fit(mtcars$wt, mtcars$am)
  for (name in names(saved$fits)) {
    fit <- saved$fits[[name]]
    expect_identical(fit$format, 1L)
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
    # Chains that were read into other coordinates would leave the posterior.
    lp <- longer$draws[, , "lp__"]
    expect_lt(abs(mean(lp[21:40, ]) - mean(lp[1:20, ])), 2 * sd(lp[1:20, ]))
  }
  expect_identical(summary(saved$fits$matrix)$variable, c("alpha", "beta[wt]"))
  expect_output(print(saved$fits$matrix), 'the event is "manual"')
  expect_equal(
    predict(saved$fits$formula, mtcars[3:4, ]),
    saved$results$formula[[2]][3:4, ]
  )
})

test_that("a fit to shards in format 1 opens whole", {
  fit <- saved$sharded$fit
  expect_equal(predict(fit, mtcars), saved$sharded$predicted)
  expect_output(print(fit), "Shards: +3, visited")
})

test_that("a fit in a newer format asks for a newer bayesgpu", {
  fit <- saved$fits$matrix
  fit$format <- 99L
  expect_input_error(summary(fit), "Update bayesgpu")
})

test_that("checkpoints in format 1 resume", {
  for (run in readRDS(test_path("fixtures", "checkpoint-format-1.rds"))) {
    file <- withr::local_tempfile()
    writeBin(run$bytes, file)
    fit <- suppressWarnings(eval(run$call))
    expect_gt(fit_info(fit)$resumed_at, 25)
    expect_identical(fit$draws[1:5, , ], run$draws[1:5, , ])
    expect_equal(fit$draws, run$draws, tolerance = 1e-6)
  }
})
