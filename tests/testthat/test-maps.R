map_rows <- function() {
  withr::local_seed(1)
  data.frame(area = paste0("a", sample(46)), x = rnorm(46), y = rpois(46, 5))
}

map_fit <- function(w, rows = map_rows(), type = "bym2", ...) {
  quick_glm(y ~ x + car(w, gr = area, type = type), rows, "poisson", ...)
}

test_that("every way to write the neighbours gives the same draws", {
  w <- broken_map()
  fit <- map_fit(w)
  by_place <- apply(w, 1, \(row) unname(which(row > 0)))
  nb <- lapply(unname(by_place), \(i) if (length(i) > 0) i else 0L)
  path <- withr::local_tempfile()
  utils::write.csv(w, path)
  spellings <- list(
    Matrix::Matrix(w, sparse = TRUE),
    w > 0,
    w[, 46:1],
    w + diag(46),
    8 * w,
    utils::read.csv(path, row.names = 1),
    by_place,
    lapply(by_place, \(i) rownames(w)[i]),
    structure(nb, class = "nb", region.id = rownames(w))
  )
  for (one in spellings) {
    expect_equal(map_fit(one)$draws, fit$draws, tolerance = 1e-6)
  }
  expect_output(
    print(fit),
    "46 areas in 2 connected parts, with 1 island; BYM2"
  )
})

test_that("areas that are numbers are matched by name, not by place", {
  w <- broken_map()
  rows <- map_rows()
  fit <- map_fit(w, rows)
  ids <- 1e5 * 46:1
  rows$area <- ids[match(rows$area, rownames(w))]
  path <- withr::local_tempfile()
  utils::write.csv(`dimnames<-`(w, list(ids, ids)), path)
  expect_same_draws(map_fit(utils::read.csv(path, row.names = 1), rows), fit)
})

test_that("each connected part sums to zero, and prediction adds its area", {
  rows <- map_rows()[-1, ]
  fit <- reopened(map_fit(broken_map(), rows, "icar"))
  effects <- as.matrix(fit, pars = "rcar")
  sds <- c(as.matrix(fit, pars = "sdcar"))
  expect_lt(max(abs(rowMeans(effects[, 1:42]) / sds)), 0.005)
  expect_lt(max(abs(rowMeans(effects[, 43:45]) / sds)), 0.005)
  new <- data.frame(x = 0, area = c(map_rows()$area[[1]], "a2"))
  intercept <- as.matrix(fit)[, 1]
  expect_values(
    posterior_linpred(fit, newdata = new),
    intercept + effects[, sprintf("rcar[%s]", new$area)]
  )
  expect_values(
    posterior_linpred(fit, newdata = new[1, "x", drop = FALSE], re.form = NA),
    intercept
  )
  expect_input_error(predict(fit, transform(new, area = "b")), '"b" in row 1')
  expect_same_draws(quick_update(fit), fit)
})

test_that("a map goes beside a smooth, groups and another formula", {
  w <- broken_map()
  rows <- cbind(rbind(map_rows(), map_rows()), g = 1:4)
  rows$y <- rows$y + sin(1:92)
  formula <- y ~ s(x, k = 4) + (1 | g) + car(w, gr = area, type = "bym2")
  for (fit in list(
    quick_glm(formula, rows),
    quick_glm(list(formula, sigma ~ car(w, gr = area, type = "icar")), rows)
  )) {
    basis <- mgcv_columns(~ s(x, k = 4), rows)
    of <- \(...) as.matrix(fit, pars = c(...))
    eta <- tcrossprod(
      of("(Intercept)", "bs_sx_1", "s_sx_1"),
      cbind(1, basis$free, basis$penalised[[1]])
    ) +
      of(sprintf("r_g[%d,Intercept]", rows$g)) +
      of(sprintf("rcar[%s]", rows$area))
    expect_values(posterior_linpred(fit), eta, 1e-7)
    expect_identical(fit_info(fit)$algorithm, "joint")
  }
  expect_values(
    posterior_linpred(fit, dpar = "sigma"),
    c(of("sigma_Intercept")) + of(sprintf("rcar_sigma[%s]", rows$area))
  )
})

test_that("another map has another key", {
  w <- broken_map()
  other <- replace(w, rbind(c(1, 46), c(46, 1)), 1)
  expect_false(map_fit(w)$key == map_fit(other)$key)
})

test_that("bad neighbours name the place", {
  w <- broken_map()
  refused <- \(w, text, ...) expect_input_error(map_fit(w, ...), text)
  refused(replace(w, cbind(3, 9), 1), '1 from "a3" to "a9"')
  refused(w / pmax(rowSums(w), 1), "must be symmetric")
  refused(replace(w, cbind(3, 9), NA), 'NA from "a3" to "a9"')
  refused(-w, "negative")
  refused(w[-5, -5], '`area` is "a5" in row')
  refused(unname(w), "matched by name")
  refused(w[, -1], "square")
  refused(0 * w, "no area a neighbour")
  refused(list(a1 = "a2", a2 = c("a1", "b")), '"a2" the neighbour "b"')
  refused(list(a1 = "a2", a2 = character()), 'from "a1" to "a2"')
  refused(w, "`type` must be", type = "escar")
  refused(
    w,
    "takes `prior_beta()`",
    prior_group = list(rhocar = prior_normal())
  )
  expect_input_error(quick_glm(y ~ car(w), map_rows()), "a variable `gr`")
})

test_that("a known covariance is matched by name, and may be in `data2`", {
  rows <- map_rows()
  kin <- `dimnames<-`(0.6^as.matrix(dist(1:46)), dimnames(broken_map()))
  fit <- quick_glm(y ~ (1 | gr(area, cov = kin)), rows[-1, ])
  expect_identical(rownames(ranef(fit)$area), rownames(kin))
  given <- list(other = kin[, 46:1])
  moved <- quick_glm(y ~ (1 | gr(area, cov = other)), rows[-1, ], data2 = given)
  expect_same_draws(moved, fit)
  expect_same_draws(quick_update(reopened(moved)), fit)
  expect_same_draws(
    quick_glm(y ~ (1 | gr(area)), rows, "poisson"),
    quick_glm(y ~ (1 | area), rows, "poisson")
  )

  refused <- function(a, text, formula = y ~ (1 | gr(area, cov = a))) {
    expect_input_error(quick_glm(formula, rows, data2 = list(a = a)), text)
  }
  refused(replace(kin, cbind(7, 7), -1), '"a7" has no variance left')
  refused(replace(kin, cbind(7, 2), 0.5), 'from "a7" to "a2"')
  refused(kin[-5, -5], '`area` is "a5" in row')
  refused(kin, "no argument but `cov`", y ~ (1 | gr(area, by = x)))
  refused(
    kin,
    "differ in their `cov`",
    y ~ (1 | gr(area, cov = a)) + (0 + x | area)
  )
})

test_that("areas are levels to ranef() and VarCorr()", {
  withr::local_seed(1)
  w <- grid_neighbours(3, 4)
  rows <- data.frame(area = 1:12, y = rnorm(48) + 1:12 / 4)
  fit <- quick_glm(y ~ (1 | area) + car(w, gr = area, type = "icar"), rows)
  means <- colMeans(as.matrix(fit))
  areas <- unname(means[sprintf("rcar[%d]", 1:12)])
  expect_named(ranef(fit), c("area", "area_car"))
  expect_values(ranef(fit)$area_car[[1]], areas)
  expect_values(
    ranef(fit, total = TRUE)$area_car[[1]],
    areas + means[["(Intercept)"]]
  )
  expect_values(attr(VarCorr(fit)$area_car, "stddev"), means[["sdcar"]])
  fit <- quick_glm(list(y ~ 1, sigma ~ car(w, gr = area, type = "bym2")), rows)
  expect_values(
    ranef(fit)$area__sigma[[1]],
    colMeans(as.matrix(fit, regex_pars = "^rcar_sigma"))
  )
})
