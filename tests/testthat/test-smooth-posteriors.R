curved_rows <- function() {
  withr::local_seed(1)
  rows <- data.frame(x = runif(30), z = runif(30))
  cbind(rows, y = sin(5 * rows$x) + rnorm(30, 0, 0.5))
}

# The second smooth's effect is absent, so its sd piles up at zero.
two_smooths <- function(rows) {
  one <- mgcv_columns(~ s(x, k = 6), rows)
  other <- mgcv_columns(~ s(z, k = 5, bs = "cr"), rows)
  grid <- expand.grid(
    sigma = seq(0.27, 1.1, length.out = 15),
    one = exp(seq(-3, 3, length.out = 19)),
    other = exp(seq(-9, 2.5, length.out = 21))
  )
  fixed <- 1 + tcrossprod(one$free) + tcrossprod(other$free)
  linear_quadrature(
    rows$y,
    grid,
    \(s) {
      fixed +
        s$one^2 * tcrossprod(one$penalised[[1]]) +
        s$other^2 * tcrossprod(other$penalised[[1]])
    },
    \(s) log(s$one * s$other) - s$sigma - s$one - s$other
  )
}

smooth_z <- function(...) {
  rows <- curved_rows()
  fit <- unit_glm(
    y ~ s(x, k = 6) + s(z, k = 5, bs = "cr"),
    rows,
    prior_aux = prior_exponential(1),
    seed = 1,
    ...
  )
  expect_identical(fit_info(fit)$divergences, 0)
  scales <- c("sigma", "sds_sx_1", "sds_sz_1")
  quadrature_z(fit, scales, c(1, 10, 20), two_smooths(rows))
}

test_back_ends("two smooths have the posterior that quadrature gives", \(on) {
  expect_lt(smooth_z(device = on$device, precision = on$precision), 4)
})

test_that("so do they by NUTS, and not with each row counted twice", {
  expect_lt(smooth_z(device = "cpu", algorithm = "nuts", adapt_delta = 0.95), 4)
  expect_gt(smooth_z(device = "cpu", weights = rep(2, 30)), 4)
})

# The island and two of the grid's areas have no rows.
area_rows_of <- function(covariance) {
  withr::local_seed(2)
  seen <- c(3:45, seq(3, 45, 2))
  effects <- MASS::mvrnorm(1, numeric(46), covariance)
  data.frame(
    place = seen,
    area = paste0("a", seen),
    y = effects[seen] + rnorm(length(seen), 0.5, 0.5)
  )
}

test_back_ends("BYM2 on a broken map has the exact posterior", function(on) {
  w <- broken_map()
  spatial <- icar_covariance(w, c(42, 3, 1))
  rows <- area_rows_of(spatial)
  grid <- expand.grid(
    sigma = seq(0.25, 1, length.out = 14),
    sd = seq(0.3, 1.8, length.out = 14),
    rho = (1:16 - 0.5) / 16
  )
  exact <- linear_quadrature(
    rows$y,
    grid,
    \(s) {
      1 +
        s$sd^2 * (diag(1 - s$rho, 46) + s$rho * spatial)[rows$place, rows$place]
    },
    \(s) dbeta(s$rho, 2, 3, log = TRUE) - s$sigma - s$sd
  )
  fit <- unit_glm(
    y ~ car(w, gr = area, type = "bym2"),
    rows,
    prior_aux = prior_exponential(1),
    prior_group = list(car = prior_exponential(1), rhocar = prior_beta(2, 3)),
    seed = 1,
    device = on$device,
    precision = on$precision
  )
  expect_identical(fit_info(fit)$algorithm, "joint")
  scales <- c("sigma", "sdcar", "rhocar")
  expect_lt(quadrature_z(fit, scales, c(1, 20, 42), exact), 4)
  island <- as.matrix(fit, pars = "rcar[a46]") / as.matrix(fit, pars = "sdcar")
  expect_equal(sd(island), 1, tolerance = 0.05)
})

test_that("ICAR and related levels are exact by both samplers", {
  w <- broken_map()
  spatial <- icar_covariance(w, c(42, 3, 1))
  kin <- `dimnames<-`(4 * 0.7^as.matrix(dist(1:46)), dimnames(w))
  cases <- list(
    sdcar = list(y ~ car(w, gr = area, type = "icar"), spatial),
    sd_area__Intercept = list(y ~ (1 | gr(area, cov = kin)), kin)
  )
  grid <- expand.grid(sigma = seq(0.2, 1.2, 0.04), sd = seq(0.1, 2.5, 0.05))
  for (name in names(cases)) {
    covariance <- cases[[name]][[2]]
    rows <- area_rows_of(covariance)
    exact <- linear_quadrature(
      rows$y,
      grid,
      \(s) 1 + s$sd^2 * covariance[rows$place, rows$place],
      \(s) -s$sigma - s$sd
    )
    for (algorithm in c("joint", "nuts")) {
      fit <- unit_glm(
        cases[[name]][[1]],
        rows,
        prior_aux = prior_exponential(1),
        algorithm = algorithm,
        adapt_delta = 0.97,
        seed = 1,
        device = "cpu"
      )
      expect_lt(quadrature_z(fit, c("sigma", name), c(1, 20, 42), exact), 4)
    }
  }
})

test_that("related levels' slopes have the covariance that they are given", {
  kin <- matrix(c(2, 1, 0, 1, 2, 0, 0, 0, 5), 3, dimnames = rep(list(1:3), 2))
  rows <- data.frame(g = 1:3, x = c(-1, 0, 1), y = 1:3)
  fit <- quick_glm(
    y ~ (x | gr(g, cov = kin)),
    rows,
    prior_only = TRUE,
    iter_sampling = 2000
  )
  slopes <- as.matrix(fit, pars = sprintf("r_g[%d,x]", 1:3))
  scaled <- slopes / c(as.matrix(fit, pars = "sd_g__x"))
  expect_lt(max(abs(cov(scaled) - kin)), 0.3)
})

for (kind in c("smooth", "map", "kin")) {
  test_that(paste("a", kind, "term passes simulation-based calibration"), {
    skip_on_cran()
    withr::local_seed(1)
    expect_gt(min(tied_calibration(kind, 100)), 1e-4)
  })
}

test_that("a smooth whose rows count eight times fails it", {
  withr::local_seed(1)
  expect_lt(min(tied_calibration("smooth", 60, weights = rep(8, 12))), 1e-4)
})

test_that("the joint sampler agrees with NUTS far from a Gaussian posterior", {
  skip_on_cran()
  withr::local_seed(1)
  rows <- data.frame(x = runif(80), g = gl(8, 10), h = gl(5, 1, 80))
  rows$size <- sin(4 * rows$x) + rt(80, 4) * exp(rows$x - 1)
  rows$kind <- cut(rows$size + rnorm(80), c(-Inf, 0, 0.8, Inf))
  cases <- list(
    list(list(size ~ s(x, k = 5), sigma ~ s(x, k = 4)), "student"),
    list(size > 0 ~ s(x, k = 5) + (1 | g) + (1 | h), "binomial"),
    list(kind ~ s(x, k = 4) + (1 | h), "categorical")
  )
  for (case in cases) {
    fits <- lapply(c("joint", "nuts"), function(algorithm) {
      unit_glm(
        case[[1]],
        rows,
        case[[2]],
        algorithm = algorithm,
        adapt_delta = 0.97,
        seed = 1,
        device = "cpu"
      )
    })
    expect_identical(fit_info(fits[[1]])$algorithm, "joint")
    expect_lt(largest_difference(fits[[1]], fits[[2]]), 4.5)
  }
})

test_that("on many rows, draws without gradients agree with gam()", {
  withr::local_seed(1)
  rows <- data.frame(x = runif(20000))
  rows$y <- rbinom(20000, 1, plogis(2 * sin(6 * rows$x)))
  formula <- y ~ s(x, bs = "cr")
  fit <- fit_glm_gpu(formula, rows, "binomial", seed = 1, device = "cpu")
  expect_lt(fit_info(fit)$passes, 1500)
  new <- data.frame(x = 1:9 / 10)
  peer <- mgcv::gam(formula, "binomial", rows, method = "REML")
  at <- predict(peer, new, se.fit = TRUE)
  ours <- predict(fit, new, "link")
  expect_lt(max(abs(ours$mean - at$fit) / at$se.fit), 0.25)
  expect_lt(max(abs(ours$sd / at$se.fit - 1)), 0.08)
  expect_lt(abs(coef(fit)[[1]] - coef(peer)[[1]]), 0.005)
})

test_that("default priors follow the units of the outcome and the variable", {
  rows <- MASS::mcycle
  other <- data.frame(
    accel = 1e6 * rows$accel + 3e9,
    times = rows$times / 1e4 + 2020
  )
  for (bs in c("tp", "cr")) {
    means <- lapply(list(rows, other), function(data) {
      fit <- quick_glm(accel ~ s(times, bs = bs), data, iter_sampling = 1000)
      predict(fit)
    })
    gaps <- ((means[[2]]$mean - 3e9) / 1e6 - means[[1]]$mean) / means[[1]]$sd
    expect_lt(max(abs(gaps)), 0.1)
  }
})
