# Knots, centres and codings that differ from shard to shard.

ns <- splines::ns
bs <- splines::bs

frames <- withr::with_seed(1, lapply(1:3, function(i) {
  n <- 120 * i
  data.frame(
    x = rnorm(n, i),
    z = rexp(n),
    age = sample(20:80, n, TRUE, (20:80)^(i - 1)),
    f = factor(rep_len(c("a", "b", "c"), n)),
    unit = rep(seq_len(n / 6), each = 6),
    shard = i,
    y = rnorm(n)
  )
}))

# `predictors` is evaluated in each shard's rows.
fit_each <- function(predictors, rows = frames, ...) {
  predictors <- substitute(predictors)
  caller <- parent.frame()
  load <- function(d) {
    list(X = eval(predictors, d, caller), y = d$y, weights = d$weights)
  }
  quick_xy(sharded_data(rows, load, ...), family = "gaussian")
}

expect_fits <- function(fit) testthat::expect_s3_class(fit, "bayesgpu_fit")

columns_of <- function(formula) {
  model.matrix(formula, model.frame(formula))[, -1, drop = FALSE]
}

test_that("constants that differ in the attributes are named", {
  expect_input_error(
    fit_each(ns(x, 3)),
    'knots of columns "1", "2", "3" of `X` differ between shard 1 and shard 2'
  )
  expect_input_error(fit_each(bs(x)), "Boundary.knots = c(20, 80)")
  expect_input_error(fit_each(ns(x, knots = 2)), "The boundary knots of")
  expect_input_error(fit_each(poly(x, 2)), "polynomial coefficients")
  expect_input_error(
    fit_each(scale(cbind(x, z), c(0, shard[[1]] %/% 3), FALSE)),
    'centres of column "z" of `X` differ between shard 1 and shard 3'
  )
  expect_input_error(fit_each(scale(x, FALSE, max(x))), "The scales of")
  expect_input_error(
    fit_each(data.frame(z, s = I(ns(x, 2)))),
    'knots of columns "s.1", "s.2"'
  )
})

test_that("contrasts and levels that differ are named", {
  coded <- function(f, contrast) {
    x <- model.matrix(~f, contrasts.arg = list(f = contrast))
    structure(x[, -1], contrasts = attr(x, "contrasts"))
  }
  kinds <- c("contr.sum", "contr.sum", "contr.helmert")
  expect_input_error(
    fit_each(coded(f, kinds[[shard[[1]]]])),
    'contrasts of columns "f1", "f2" of `X` differ between shard 1 and shard 3'
  )
  expect_input_error(
    fit_each(coded(relevel(f, shard[[1]]), contr.sum(3))),
    "all its `levels`"
  )
  expect_fits(
    fit_each(coded(f, if (shard[[1]] == 1) "contr.sum" else contr.sum(3)))
  )
})

test_that("a shard's own knots are found once the attributes are gone", {
  bases <- list(
    \(x) ns(x, 2),
    \(x) ns(x, 3),
    \(x) ns(x, 6),
    \(x) ns(x, knots = c(1.5, 2.5)),
    \(x) bs(x),
    \(x) bs(x, 6),
    \(x) bs(x, 4, degree = 2),
    \(x) bs(x, 3, degree = 1)
  )
  for (basis in bases) {
    expect_input_error(fit_each(cbind(z, basis(x))), 'knots of columns "1"')
  }
  expect_input_error(fit_each(data.frame(ns(x, 3))), '"X1", "X2", "X3"')
  expect_input_error(fit_each(columns_of(~ f + ns(x, 3))), '"ns(x, 3)1"')
  expect_input_error(fit_each(cbind(ns(age, 4), z)), "The knots of")
  expect_input_error(fit_each(cbind(ns(age, 2), z)), "The knots of")
  expect_input_error(fit_each(cbind(bs(age, 5), z)), "The knots of")
  expect_input_error(
    fit_each(data.frame(poly(z, 3, raw = TRUE), ns(x, 3))),
    '"X1.1", "X2.1", "X3.1"'
  )
})

test_that("a shard's own centres are found once the attributes are gone", {
  named <- 'centres or scales of column "own" of `X` seem to differ'
  expect_input_error(fit_each(cbind(z, own = x - mean(x))), named)
  expect_input_error(fit_each(cbind(own = age - mean(age))), named)
  expect_input_error(fit_each(cbind(own = x / sd(x))), named)
  expect_input_error(fit_each(cbind(own = c(scale(seq_along(x))))), named)
  expect_input_error(fit_each(cbind(own = x + 1e6 - mean(x + 1e6))), named)
  expect_input_error(
    fit_each(columns_of(~ scale(z) + f + poly(x, 2))),
    '"scale(z)", "poly(x, 2)1", "poly(x, 2)2"'
  )
  weighted <- lapply(frames, \(d) cbind(d, weights = 0:2))
  expect_input_error(fit_each(cbind(own = x - mean(x)), weighted), named)
  expect_input_error(
    fit_each(cbind(own = x - weighted.mean(x, 0:2 + 0 * x)), weighted),
    named
  )
  with_one_row <- c(list(frames[[1]][1, ]), frames)
  expect_input_error(fit_each(x - mean(x), with_one_row), "shard 2 and shard 3")
})

test_that("fixed constants fit, however the shards meet the boundaries", {
  for (spline in list(ns, bs)) {
    for (knots in list(0.5, c(0.3, 0.6), NULL)) {
      basis <- \(x) spline(x, knots = knots, Boundary.knots = 0:1)
      expect_fits(fit_each(basis(pnorm(x))))
      expect_fits(fit_each(cbind(z, basis(c(0, pnorm(x[-1]))))))
      expect_fits(fit_each(cbind(z, basis(seq(0, 1, along.with = x)))))
      expect_fits(fit_each(cbind(z, basis((age - 20) / 60))))
      expect_fits(fit_each(cbind(z, basis(pmin(pmax(x - 1.5, 0), 1)))))
    }
    basis <- \(x) spline(x, knots = c(0.3, 0.6), Boundary.knots = 0:1)
    expect_fits(fit_each(cbind(z, basis(c(0, 1, pnorm(x[-(1:2)]))))))
  }
  expect_fits(fit_each(scale(cbind(x, z), c(2, 1), c(3, 1))))
  expect_fits(fit_each(poly(c(0, pnorm(x[-1])), 2, raw = TRUE)))
  expect_fits(fit_each(poly(c(0, 1, pnorm(x[-(1:2)])), 3, raw = TRUE)))
})

test_that("stored terms fit, though their names are those of the mistake", {
  stored <- terms(model.frame(~ ns(x, 3) + scale(z), frames[[2]]))
  expect_fits(fit_each(model.matrix(stored, data.frame(x, z))[, -1]))
})

test_that("one shard, and identical or balanced designs, fit", {
  expect_fits(fit_each(cbind(ns(x, 3), scale(z)), frames[1]))
  twins <- list(frames[[1]], frames[[1]][120:1, ])
  expect_fits(fit_each(poly(x - mean(x), 3), twins))
  expect_fits(fit_each(scale(x - mean(x)), twins))
  expect_fits(fit_each(columns_of(~ ns(x, 2) + bs(z) + scale(age)), twins))
  expect_fits(fit_each(columns_of(~ ordered(f))))
  expect_fits(fit_each(contr.helmert(3)[f, ] * shard))
  expect_fits(fit_each(c(-0.1, 0, 0.1)[f] * shard))
})

test_that("shares of a whole are not taken for a spline", {
  shares <- function(x, z) {
    parts <- cbind(s1 = z, s2 = pnorm(x), s3 = rev(z))
    rbind(0, c(0, 0, 1), (parts / (1 + rowSums(parts)))[-(1:2), ])
  }
  expect_fits(fit_each(shares(x, z)))
})

test_that("a column centred within groups fits, if need be by `as_is`", {
  expect_fits(fit_each(x - ave(x, unit)))
  mixed <- \(...) fit_each(cbind(z, within = x - ave(x, f)), ...)
  expect_input_error(mixed(), "`as_is = 2`")
  expect_fits(mixed(as_is = 2))
  expect_fits(mixed(as_is = "within"))
  expect_input_error(mixed(as_is = "z"), '"within"')
  expect_input_error(mixed(as_is = "whithin"), "no such column")
  expect_input_error(mixed(as_is = TRUE), "`as_is`")
})
