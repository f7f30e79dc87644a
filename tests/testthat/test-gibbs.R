rows <- withr::with_seed(1, {
  rows <- data.frame(
    outer = rep(1:12, each = 50),
    inner = rep(1:60, each = 10),
    crossed = sample(150, 600, TRUE),
    x = rnorm(600),
    z = rnorm(12)[rep(1:12, each = 50)],
    w = runif(600, 0.5, 2),
    exposure = runif(600)
  )
  rows$eta <- with(
    rows,
    x / 2 + z / 3 + rnorm(12)[outer] / 2 + rnorm(60)[inner] / 2
  )
  transform(
    rows,
    y = eta + rnorm(150)[crossed] / 2 + rnorm(600),
    count = rnbinom(600, size = 4, mu = 3 * exp(eta + exposure)),
    event = rbinom(600, 1, plogis(eta))
  )
})

full <- \(...) quick_groups(..., iter_sampling = 1000, iter_warmup = NULL)

test_that("a linear model's draws have the density of its rows", {
  fit <- quick_groups(
    y ~ x + (1 | inner) + (1 | crossed) + offset(exposure),
    rows,
    weights = replace(w, 1:3, 0),
    prior = prior_normal(),
    prior_intercept = prior_normal(),
    prior_aux = prior_exponential(),
    prior_group = prior_exponential(),
    center = FALSE
  )
  expect_identical(fit_info(fit)$algorithm, "gibbs")
  expect_log_density(fit, function(v) {
    own <- \(g) v[sprintf("r_%s[%d,Intercept]", g, rows[[g]])]
    eta <- v[[1]] + v[["x"]] * rows$x + own("inner") + own("crossed")
    noise <- dnorm(rows$y, eta + rows$exposure, v[["sigma"]], log = TRUE)
    levels <- function(g) {
      sd <- v[[sprintf("sd_%s__Intercept", g)]]
      effects <- v[startsWith(names(v), paste0("r_", g))]
      sum(dnorm(effects, 0, sd, log = TRUE)) - sd + log(sd)
    }
    sum((rows$w * noise)[-(1:3)], dnorm(v[1:2], log = TRUE), na.rm = TRUE) +
      levels("inner") +
      levels("crossed") -
      v[["sigma"]] +
      log(v[["sigma"]])
  })
})

test_that("many small levels put no fair prior on sigma in conflict", {
  fit <- \(prior) quick_groups(y ~ (1 | crossed), rows, prior_aux = prior)
  expect_no_warning(fit(prior_exponential()))
  expect_warning(fit(prior_normal(0.5, 0.01)), "sigma conflicts with the data")
})

test_that("the levels' statistics stand in for the rows only where they pay", {
  pays <- function(...) {
    seen <- NULL
    local_replacement("open_run", function(data, core, settings) {
      seen <<- core$level_statistics
      stop("enough")
    })
    expect_error(quick_groups(..., data = rows), "enough")
    seen
  }
  expect_true(pays(y ~ x + (x | outer / inner) + (1 | crossed)))
  expect_false(pays(event ~ (1 | crossed), family = "binomial"))
  wide <- y ~ (poly(x, 9) | inner) + (poly(w, 9) | crossed)
  expect_false(pays(wide))
})

test_that("an outcome that the levels fit exactly is an error", {
  rows$y <- sin(rows$crossed)
  expect_error(
    quick_groups(y ~ (1 | crossed), rows),
    "fits every row exactly",
    class = "bayesgpu_model_error"
  )
})

test_that("groups thousands of sigmas apart have the exact posterior", {
  withr::local_seed(1)
  rows$y <- 3000 * (rnorm(12)[rows$outer] + rnorm(60)[rows$inner]) + rnorm(600)
  fit <- full(y ~ (1 | outer / inner), rows, prior_aux = prior_flat())
  # With the levels so free, sigma is that of the deviations within them.
  within <- sum((rows$y - ave(rows$y, rows$inner))^2)
  sigma <- as.array(fit)[, , "sigma"]
  scaled <- within / sigma^2
  expect_lt(abs(mean(scaled) - 539) / posterior::mcse_mean(scaled), 4)
  expect_identical(fit_info(fit)$algorithm, "gibbs")
  expect_gt(min(fit$convergence$ess_bulk), 400)
})

models <- list(
  "nested slopes" = list(y ~ x + z + (x | outer / inner) + (1 | crossed)),
  "counts, weights and an offset" = list(
    count ~ x + z + (x | outer / inner) + offset(exposure),
    family = "neg_binomial_2",
    weights = quote(w)
  ),
  "thresholds" = list(cut(y, 4) ~ x + (1 | inner), family = "cumulative"),
  "priors that are not normal" = list(
    event ~ x + z + w + (1 | inner),
    family = "binomial",
    prior = list(x = prior_exponential(), z = prior_laplace(0, 0.2)),
    prior_intercept = prior_cauchy()
  )
)

for (name in names(models)) {
  test_that(paste("the block sampler agrees with NUTS:", name), {
    skip_on_cran()
    fit <- \(...) do.call(full, c(models[[name]], list(data = rows, ...)))
    blocks <- fit(algorithm = "gibbs")
    expect_identical(fit_info(blocks)$algorithm, "gibbs")
    expect_gt(min(blocks$convergence$ess_bulk), 400)
    # Chance takes one of 600 scores past this in one test of 3,000.
    expect_lt(largest_difference(blocks, fit(algorithm = "nuts")), 5)
  })
}

test_that("that comparison tells another prior from the right one", {
  fit <- \(...) full(event ~ (1 | inner), rows, "binomial", ...)
  other <- fit(algorithm = "gibbs", prior_group = prior_normal(0, 0.5))
  expect_gt(largest_difference(fit(algorithm = "gibbs"), other), 5)
})

test_back_ends(
  "a device gives the block sampler the CPU's posterior",
  \(where) {
    fit <- function(...) {
      full(event ~ x + (1 | inner), rows, "binomial", algorithm = "gibbs", ...)
    }
    there <- fit(device = where$device, precision = where$precision, seed = 2)
    expect_identical(fit_info(there)$precision, where$precision)
    expect_identical(fit_info(there)$algorithm, "gibbs")
    expect_lt(largest_difference(there, fit()), 4.5)
  },
  which = c("OpenCL, double", "OpenCL, single")
)

test_back_ends(
  "chains on a device are read seldom, and go on as if never stopped",
  \(where) {
    trace <- withr::local_tempfile()
    fit <- function(...) {
      quick_groups(
        event ~ x + (x | outer / inner),
        rows,
        "binomial",
        algorithm = "gibbs",
        chains = 3,
        iter_warmup = 5,
        ...
      )
    }
    there <- \(...) fit(device = "opencl", precision = where$precision, ...)
    whole <- there(iter_sampling = 100, trace = trace)
    events <- jsonlite::read_json(trace, TRUE)$traceEvents
    late <- events[which(events$ts > events$ts[events$name == "sampling"]), ]
    expect_gt(sum(late$name == "record_draw"), 60)
    expect_lt(sum(late$name == "read"), 40)
    longer <- suppressWarnings(
      extend_fit(there(iter_sampling = 37), 63, refresh = 0)
    )
    expect_same_draws(longer, whole)
    if (where$precision == "double") {
      here <- fit(iter_sampling = 100)
      expect_equal(whole$draws, here$draws, tolerance = 1e-5)
    }
  },
  which = c("OpenCL, double", "OpenCL, single")
)

test_that("the threads do not change its draws", {
  many <- rows[rep(1:600, 40), ]
  many$x <- many$x + sin(seq_along(many$x))
  many$crossed <- seq_along(many$x) %% 2500
  for (family in c("gaussian", "binomial")) {
    fit <- function(threads) {
      quick_groups(
        event ~ x + (1 | inner) + (1 | crossed),
        many,
        family,
        algorithm = "gibbs",
        iter_sampling = 2,
        iter_warmup = 0,
        threads = threads
      )
    }
    expect_same_draws(fit(1), fit(if (under_r_cmd_check()) 2 else 9))
  }
})

test_that("\"auto\" goes by the model's structure, then by a pilot", {
  chosen <- function(...) {
    fit_info(quick_groups(...))[c("algorithm", "algorithm_reason")]
  }
  expect_identical(chosen(y ~ (1 | outer), rows)$algorithm, "gibbs")
  expect_identical(chosen(event ~ (1 | outer), rows, "binomial")[[1]], "nuts")
  expect_identical(chosen(count ~ (1 | crossed), rows, "poisson")[[1]], "gibbs")
  withr::local_seed(1)
  rare <- data.frame(g = rep(1:1500, each = 2))
  rare$y <- rbinom(3000, 1, plogis(-5 + 3 * rnorm(1500)[rare$g]))
  slow <- suppressWarnings(
    chosen(y ~ (1 | g), rare, "binomial", iter_warmup = 5, iter_sampling = 5)
  )
  expect_identical(slow$algorithm, "nuts")
  expect_match(slow$algorithm_reason, "mix too slowly")
})

test_that("a model with no groups cannot take it, and is told so", {
  expect_warning(
    fit <- quick_groups(y ~ x, rows, algorithm = "gibbs"),
    "no group-level terms",
    class = "bayesgpu_algorithm_warning"
  )
  expect_identical(fit_info(fit)$algorithm, "nuts")
})

test_that("chance alone raises no R-hat warning among thousands of levels", {
  withr::local_seed(1)
  fit <- quick_groups(y ~ (1 | crossed), rows)
  # Made-up draws of 5,000 levels, a quarter of them effective.
  noise <- matrix(rnorm(1000 * 4 * 5000), 1000)
  draws <- array(stats::filter(noise, 0.6, "recursive"), c(1000, 4, 5000))
  as_levels <- function(draws) {
    fit$draws <- draws
    fit$model$roles <- rep("r", 5000)
    fit$model$variables <- paste0("r", 1:5000)
    fit$convergence <- as.data.frame(cpp_diagnose(draws, 2))
    fit
  }
  healthy <- as_levels(draws)
  expect_gt(max(healthy$convergence$rhat), 1.01)
  expect_null(rhat_problem(healthy))
  draws[, 1, 7] <- draws[, 1, 7] + 1
  expect_match(rhat_problem(as_levels(draws))$finding, "for r7, and")
})
