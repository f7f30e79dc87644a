rows <- withr::with_seed(1, {
  rows <- data.frame(g = rep(1:12, each = 5), x = rnorm(60))
  transform(rows, y = x + rnorm(12)[g] + rnorm(60))
})

fit_with <- \(...) quick_groups(y ~ x + (x | g), rows, ...)
whole <- fit_with(iter_sampling = 100)
thinned <- fit_with(iter_sampling = 100, level_draws = 120)
main <- names(coef(whole))
iterations <- floor(0:29 * 100 / 30) + 1
ids <- c(outer(iterations, 0:3 * 100, `+`))

test_that("the levels are kept at evenly spaced iterations, the rest at all", {
  expect_identical(fit_info(thinned)$level_draws, 120L)
  expect_identical(fit_info(whole)$level_draws, 400L)
  expect_identical(as.array(thinned), as.array(whole)[, , main])
  expect_identical(
    posterior::as_draws(thinned),
    posterior::as_draws(whole, variable = c(main, "lp__"))
  )
  expect_identical(names(posterior::as_draws_rvars(thinned)), c(main, "lp__"))
  expect_identical(
    as.matrix(thinned, pars = c("x", "r_g")),
    as.matrix(whole, pars = c("x", "r_g"))[ids, ]
  )
  expect_identical(
    ranef(thinned, summary = FALSE)$g,
    ranef(whole, summary = FALSE)$g[ids, , ]
  )
  expect_output(print(thinned), "effects kept for 120 draws")
})

test_that("a summary takes all the draws that each variable has", {
  table <- summary(thinned)
  own <- seq_along(main)
  expect_identical(table[own, ], summary(whole)[own, ])
  level <- as.array(whole)[iterations, , "r_g[3,x]"]
  expect_equal(
    unlist(table[table$variable == "r_g[3,x]", c("mean", "rhat", "ess_tail")]),
    c(mean(level), posterior::rhat(level), posterior::ess_tail(level)),
    ignore_attr = TRUE
  )
  estimates <- tidy(thinned, effects = c("fixed", "ran_vals"))$estimate
  expect_equal(estimates, table$mean[-own[-(1:2)]])
})

test_that("what needs the levels uses their iterations, and the rest all", {
  expect_identical(posterior_epred(thinned), posterior_epred(whole)[ids, ])
  expect_identical(log_lik(thinned), log_lik(whole)[ids, ])
  expect_identical(
    posterior_epred(thinned, re.form = NA, ndraws = 200),
    posterior_epred(whole, re.form = NA, ndraws = 200)
  )
  means <- colMeans(posterior_epred(whole)[ids, ])
  expect_equal(fitted(thinned)[[1]], unname(means))
  new <- data.frame(x = 1, g = 99)
  expect_length(posterior_predict(thinned, new, allow_new_levels = TRUE), 120)
  skip_if_not_installed("loo")
  folds <- \(fit) suppressWarnings(loo::kfold(fit, folds = rep(1:2, 30)))
  expect_equal(
    folds(thinned)$estimates[1, 1],
    folds(whole)$estimates[1, 1],
    tolerance = 0.03
  )
})

test_that("the default keeps what 2 GB holds, and says so", {
  local_replacement("max_level_bytes", 8 * 24 * 50)
  expect_message(
    fit <- fit_with(refresh = NULL),
    "24 group effects are kept for 48 evenly spaced draws of the 200"
  )
  expect_identical(dim(ranef(fit, summary = FALSE)$g), c(48L, 12L, 2L))
  expect_identical(fit_info(fit_with(level_draws = 1e6))$level_draws, 200L)
  expect_input_error(fit_with(level_draws = 0.5), "`level_draws`")
  flat <- quick_groups(y ~ x, rows, level_draws = 4)
  expect_identical(fit_info(flat)$level_draws, NA_integer_)
})

test_that("few draws of the levels raise no warning of their own", {
  for (count in c(1, 40, 400)) {
    expect_no_warning(
      fit <- fit_glm_gpu(y ~ x + (1 | g), rows, level_draws = count, seed = 1)
    )
    expect_output(print(fit), "No problems found")
  }
})

test_that("such a run resumes, extends and stops like any other", {
  path <- withr::local_tempfile()
  saving <- function(level_draws = 120) {
    fit_with(
      iter_sampling = 100,
      level_draws = level_draws,
      checkpoint = path,
      checkpoint_every = 0
    )
  }
  saving()
  cut_file(path, 0.8 * file.size(path))
  expect_error(saving(80), "level_draws", class = "bayesgpu_checkpoint_error")
  results <- c("draws", "level_draws", "convergence")
  expect_identical(saving()[results], thinned[results])

  longer <- suppressWarnings(extend_fit(reopened(thinned), 100))
  expect_identical(
    as.array(longer, pars = "r_g"),
    as.array(fit_with(iter_sampling = 200), pars = "r_g")[
      floor(0:59 * 100 / 30) + 1,
      ,
    ]
  )

  local({
    local_replacement("progress_bar", \(...) {
      \(done, warmup, total) if (done > warmup + 20) stop("stopped")
    })
    expect_error(fit_with(iter_sampling = 1e5, level_draws = 1.2e5), "stopped")
  })
  part <- suppressWarnings(interrupted_fit())
  expect_identical(
    as.array(part, pars = "r_g")[1:6, , ],
    as.array(thinned, pars = "r_g")[1:6, , ]
  )
  expect_identical(summary(part)$variable, summary(whole)$variable)
  expect_false(anyNA(summary(part)$rhat))
})
