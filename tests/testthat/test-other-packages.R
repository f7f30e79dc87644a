rows <- mixed_rows()

test_that("emmeans gives the draws at its grid", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("coda")
  degree <- 2
  fit <- quick_glm(
    count ~ g + poly(x, degree) + offset(log(exposure)),
    rows,
    "poisson"
  )
  grid <- data.frame(g = c("a", "b", "c"), x = 1, exposure = 3)
  at <- list(x = 1, exposure = 3)
  means <- emmeans::emmeans(
    fit,
    "g",
    at = at,
    type = "response"
  )
  expect_values(
    summary(means)$rate,
    apply(posterior_epred(fit, grid), 2, median)
  )
  draws <- as.matrix(fit)
  expect_values(
    summary(pairs(means), type = "link")$estimate[[1]],
    -median(draws[, "gb"])
  )

  formula <- count ~ g + offset(log(exposure))
  offsets <- \(model) emmeans::ref_grid(model)@grid$.offset.
  expect_values(
    offsets(quick_glm(formula, rows, "poisson")),
    offsets(glm(formula, poisson, rows))
  )

  beside <- quick_glm(
    count ~ g,
    rows,
    "poisson",
    offset = log(exposure),
    weights = w
  )
  shares <- prop.table(rowsum(rows$w, rows$g))
  at_mean <- mean(log(rows$exposure))
  expect_values(
    summary(emmeans::emmeans(beside, ~1, weights = "proportional"))$emmean,
    median(posterior_linpred(beside, grid, offset = at_mean) %*% shares)
  )

  fit <- quick_glm(y ~ x * g, rows)
  slopes <- summary(suppressMessages(emmeans::emtrends(fit, "g", "x")))
  expect_values(slopes$x.trend[[1]], median(as.matrix(fit)[, "x"]))

  dated <- transform(rows, day = as.Date("2020-01-01") + round(10 * x))
  fit <- quick_glm(y ~ g + day, dated)
  expect_values(
    summary(emmeans::emmeans(fit, "g"))$emmean,
    apply(posterior_epred(fit, cbind(grid, day = mean(dated$day))), 2, median)
  )
  fit <- quick_glm(y ~ g + rank(x), rows)
  expect_error(emmeans::emmeans(fit, "g"), "depends on other rows")

  small <- quick_glm(y ~ g, rows, keep_data = FALSE)
  expect_values(
    summary(emmeans::emmeans(small, "g", data = rows))$emmean,
    apply(posterior_epred(small, grid), 2, median)
  )
})

test_that("emmeans' means take an exposure in `at`, and no offset of its own", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("coda")
  grid <- data.frame(g = c("a", "b", "c"), exposure = 3)
  for (fit in list(
    quick_glm(count ~ g + offset(log(exposure)), rows, "poisson"),
    quick_glm(count ~ g, rows, "poisson", offset = log(exposure))
  )) {
    means <- \(...) emmeans::emmeans(fit, "g", mode = "mean", ...)
    expect_silent(got <- means(at = list(exposure = 3), type = "response"))
    expect_values(
      summary(got)$emmean,
      apply(posterior_epred(fit, grid), 2, median)
    )
    expect_input_error(means(offset = log(3)), "Set the offset's variable")
  }
})

test_that("emmeans undoes a link once, whatever the outcome's code", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("coda")
  grid <- data.frame(tension = c("L", "M", "H"))
  got <- \(fit, ...) summary(emmeans::emmeans(fit, ..., type = "response"))[[2]]
  cases <- list(
    list(I(breaks > 25) ~ tension, "binomial"),
    list(factor(breaks > 25) ~ tension, "binomial"),
    list(round(breaks) ~ tension, "poisson"),
    list(I(breaks / 100) ~ tension, "beta")
  )
  # Of an odd number of draws, a median is one of them.
  odd <- \(...) quick_glm(..., chains = 1, iter_sampling = 31)
  for (case in cases) {
    fit <- odd(case[[1]], warpbreaks, case[[2]])
    wanted <- apply(posterior_epred(fit, grid), 2, median)
    expect_values(got(fit, "tension"), wanted)
    expect_values(got(fit, "tension", mode = "mean"), wanted)
  }
  fit <- odd(log(breaks) ~ tension, warpbreaks)
  wanted <- exp(apply(posterior_epred(fit, grid), 2, median))
  expect_values(got(fit, "tension"), wanted)
  expect_values(got(fit, "tension", mode = "mean"), wanted)
  expect_values(got(fit, ~1, dpar = "sigma"), median(as.matrix(fit)[, "sigma"]))
  fit <- odd(breaks ~ 1, warpbreaks)
  expect_values(got(fit, ~1), median(as.matrix(fit)[, 1]))
})

test_that("emmeans gives each level's probability", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("coda")
  grid <- data.frame(text = c("u", "v"))
  for (family in c("categorical", "cumulative")) {
    fit <- quick_glm(grade ~ text, rows, family)
    ours <- summary(suppressMessages(emmeans::emmeans(
      fit,
      ~ text * grade,
      mode = "prob"
    )))
    expect_values(ours$prob, apply(posterior_epred(fit, grid), 2:3, median))
  }
  latent <- posterior_linpred(fit, newdata = grid) -
    rowMeans(as.matrix(fit)[, 2:3])
  expect_values(
    summary(emmeans::emmeans(fit, "text"))$emmean,
    apply(latent, 2, median)
  )
})

test_that("marginaleffects agrees with average_effect()", {
  skip_if_not_installed("marginaleffects")
  # It expects this of base R, which has it from 4.4 on.
  withr::local_environment(
    list2env(list("%||%" = `%||%`)),
    warn.conflicts = FALSE
  )
  medians <- \(draws) apply(draws, 2, median)
  fit <- quick_glm(event ~ x * g + log(z), rows, "binomial")
  expect_values(
    marginaleffects::predictions(fit)$estimate,
    medians(posterior_epred(fit))
  )
  expect_values(
    marginaleffects::avg_comparisons(fit, variables = "g")$estimate,
    medians(average_effect(fit, "g"))
  )
  expect_values(
    marginaleffects::avg_slopes(
      fit,
      variables = "z",
      by = "g"
    )$estimate,
    medians(average_effect(fit, "z", "g")),
    1e-3
  )
  # It warns of an argument that it does not know, and passes it on.
  expect_values(
    suppressWarnings(marginaleffects::predictions(fit, ndraws = 20))$estimate,
    medians(posterior_epred(fit, ndraws = 20))
  )
  grid <- marginaleffects::datagrid(model = fit, x = 0:1)
  expect_values(
    marginaleffects::predictions(fit, grid, type = "link")$conf.low,
    predict(fit, grid, "link")$q2.5
  )
  ordinal <- quick_glm(grade ~ flag + x, rows, "cumulative")
  expect_values(
    marginaleffects::avg_comparisons(ordinal, variables = "flag")$estimate,
    medians(average_effect(ordinal, "flag"))
  )
})

# The fit's data, its formula's functions and the GPU are all absent there.
use_saved_fit <- function(path, packages, ours_first) {
  attach_all <- \(names) {
    for (name in names) {
      library(name, character.only = TRUE)
    }
  }
  attach_all(
    if (ours_first) c("bayesgpu", packages) else c(packages, "bayesgpu")
  )
  fit <- readRDS(path)
  grDevices::pdf(NULL)
  # As typed at the prompt, so that a masked function would be the one called.
  calls <- expression(
    predict(fit),
    residuals(fit),
    posterior_epred(fit),
    posterior_linpred(fit),
    log_lik(fit),
    posterior_predict(fit, seed = 1),
    simulate(fit, seed = 1),
    predictive_interval(fit, seed = 1),
    posterior_interval(fit),
    bayes_R2(fit),
    average_effect(fit, "z", "text"),
    loo(fit)$estimates,
    waic(fit)$estimates,
    kfold(fit, folds = rep(1:2, 60))$estimates,
    pp_check(fit, seed = 1)$data,
    plot(fit)$data,
    nuts_params(fit),
    log_posterior(fit),
    tidy(fit),
    glance(fit),
    augment(fit),
    summary(emmeans(fit, "g"))$emmean,
    model.matrix(fit),
    coef(update(fit, . ~ . + flag)),
    prior_summary(fit)
  )
  if ("marginaleffects" %in% packages) {
    assign("%||%", \(x, y) if (is.null(x)) y else x, globalenv())
    calls <- c(calls, quote(avg_slopes(fit, variables = "z")$estimate))
  }
  results <- lapply(calls, \(call) {
    suppressWarnings(eval(call, list(fit = fit), globalenv()))
  })
  list(results = results, devices = nrow(gpu_devices()))
}

test_that("a saved fit works in a new process, whichever package came first", {
  skip_without_opencl()
  packages <- c(
    "loo",
    "bayesplot",
    "emmeans",
    "coda",
    "broom",
    "rstantools",
    "posterior"
  )
  for (package in packages) {
    skip_if_not_installed(package)
  }
  packages <- c(
    packages,
    Filter(
      \(x) nzchar(system.file(package = x)),
      c("marginaleffects", "rstanarm")
    )
  )
  fit <- local({
    ns <- splines::ns
    power <- 2
    bend <- function(x) raise(x) / 2
    raise <- function(x) x^power
    own <- rows
    quick_glm(
      event ~ ns(x, 2) + bend(z) + g,
      own,
      "binomial",
      keep_data = "all",
      device = "opencl"
    )
  })
  path <- withr::local_tempfile()
  saveRDS(fit, path)
  no_driver <- c(OCL_ICD_VENDORS = paste0(withr::local_tempdir(), "/"))
  first <- in_new_process(use_saved_fit, list(path, packages, TRUE), no_driver)
  last <- in_new_process(use_saved_fit, list(path, packages, FALSE), no_driver)
  expect_identical(first$devices, 0L)
  expect_identical(first, last)
  expect_equal(first$results[[1]], predict(fit))
  expect_equal(first$results[[11]], average_effect(fit, "z", "text"))
})

test_that("a fit drags no environment along, and can leave its data out", {
  holds_code <- function(x) {
    parts <- c(
      if (is.recursive(x) && !is.environment(x) && !is.function(x)) {
        as.list(unclass(x))
      },
      attributes(x)
    )
    is.environment(x) ||
      is.function(x) ||
      typeof(x) == "externalptr" ||
      any(vapply(Filter(\(part) !is.name(part), parts), holds_code, NA))
  }
  many <- rows[rep(1:120, 200), ]
  shift <- function(x) x + 1
  fit <- quick_glm(
    count ~ shift(x) + g,
    many,
    "poisson",
    weights = w,
    offset = log(exposure)
  )
  # The key of its weak reference to the data is empty.
  expect_identical(as.list(fit$data$key), list())
  expect_identical(parent.env(fit$data$key), emptyenv())
  keyless <- fit
  keyless$data$key <- NULL
  expect_false(holds_code(keyless))
  expect_true(holds_code(list(y ~ x)))

  small <- do.call(
    quick_glm,
    list(
      count ~ shift(x) + g,
      many,
      "poisson",
      weights = many$w,
      offset = quote(log(exposure)),
      keep_data = FALSE
    )
  )
  expect_lt(length(serialize(small, NULL)), 30000)
  expect_identical(predict(small, rows), predict(fit, rows))
  expect_identical(
    average_effect(small, "g", newdata = rows, weights = 1),
    average_effect(fit, "g", newdata = rows, weights = 1)
  )
  for (f in list(predict, log_lik, bayes_R2, augment, model.frame, update)) {
    expect_input_error(f(small), "`keep_data = FALSE`")
  }
  expect_lt(
    length(serialize(quick_fit(many$x, many$event, keep_data = FALSE), NULL)),
    30000
  )
})
