rows <- mixed_rows()

mean_at <- function(fit, ..., data = rows, weights = rep(1, nrow(data))) {
  drop(posterior_epred(fit, transform(data, ...)) %*% weights) / sum(weights)
}

test_back_ends(
  "a slope is the derivative, through every term",
  function(back_end) {
    fit <- quick_glm(event ~ x * z + I(x^2), rows, "binomial", weights = w)
    b <- as.matrix(fit)
    in_link <- b[, "x"] +
      outer(b[, "x:z"], rows$z) +
      2 * outer(b[, "I(x^2)"], rows$x)
    slopes <- in_link * dlogis(posterior_linpred(fit))
    effect <- average_effect(fit, "x", device = back_end$device)
    expect_values(effect, slopes %*% rows$w / sum(rows$w), 1e-5)
    expect_identical(posterior::variables(effect), "x")
    expect_identical(posterior::nchains(effect), 4L)

    by_group <- average_effect(fit, "x", by = "g", device = back_end$device)
    shares <- model.matrix(~ 0 + g, rows) * rows$w
    expect_values(by_group, slopes %*% prop.table(shares, 2), 1e-5)
    expect_identical(colnames(by_group), paste("x | g =", c("a", "b", "c")))
  },
  double_back_ends
)

test_that("categories, logicals and 0/1 numbers get contrasts", {
  rows$dummy <- as.double(rows$text == "v")
  fit <- quick_glm(count ~ g * x + flag + dummy + factor(w), rows, "poisson")
  at <- \(...) mean_at(fit, ..., data = rows)
  effect <- average_effect(fit, "g")
  expect_identical(colnames(effect), c("g: b - a", "g: c - a"))
  expect_values(effect, cbind(at(g = "b"), at(g = "c")) - at(g = "a"))
  expect_values(average_effect(fit, "flag"), at(flag = TRUE) - at(flag = FALSE))
  expect_values(average_effect(fit, "dummy"), at(dummy = 1) - at(dummy = 0))
  expect_values(
    average_effect(fit, "w"),
    cbind(at(w = 2), at(w = 3)) - at(w = 1)
  )
  expect_values(
    average_effect(fit, "x", values = c(0, 2)),
    at(x = 2) - at(x = 0)
  )
  expect_identical(ncol(average_effect(fit, "g", by = c("flag", "text"))), 8L)
  expect_input_error(average_effect(fit, "z"), '"g", "x", "flag"')
  expect_input_error(average_effect(fit, "g", values = c("a", "q")), '"q"')
  expect_input_error(average_effect(fit, "g", by = 1:2), "has 2 values")
})

test_that("offsets, logarithms and dates have slopes", {
  fit <- quick_glm(count ~ x + offset(log(exposure)), rows, "poisson")
  expect_values(
    average_effect(fit, "exposure"),
    mean_at(fit, exposure = 1),
    1e-6
  )
  rows$skewed <- exp(6 * rows$x)
  rows$day <- as.Date("2020-01-01") + rows$trials
  fit <- quick_glm(y ~ log(skewed) + day, rows)
  expect_values(average_effect(fit, "day"), as.matrix(fit)[, "day"], 1e-6)
  slopes <- as.matrix(fit)[, "log(skewed)"] * mean(1 / rows$skewed)
  expect_values(average_effect(fit, "skewed"), slopes, 1e-3)
  expect_input_error(
    average_effect(quick_glm(y ~ x + rank(x), rows), "x"),
    "other rows"
  )
  expect_input_error(
    average_effect(quick_glm(y ~ I(x > 0), rows), "x"),
    "`values`"
  )
})

test_that("each level's probability has its effect", {
  for (family in c("cumulative", "categorical")) {
    fit <- quick_glm(grade ~ x + flag, rows, family)
    at <- \(value) {
      apply(posterior_epred(fit, transform(rows, flag = value)), c(1, 3), mean)
    }
    effect <- average_effect(fit, "flag")
    expect_values(effect, at(TRUE) - at(FALSE))
    expect_identical(colnames(effect)[[3]], "flag: TRUE - FALSE -> high")
  }
})

test_that("repeated rows, trials and matrices give the same average", {
  long <- rows[rep(1:120, rows$trials), ]
  fit <- quick_glm(cbind(hits, trials - hits) ~ x, rows, "binomial")
  expected <- average_effect(fit, "x", "g", newdata = long, trials = 1)
  expect_values(average_effect(fit, "x", "g"), expected, 1e-6)

  x <- cbind(
    a = rows$x,
    b = rows$flag * (rows$g == "a"),
    c = 0 + (rows$w == 3),
    d = rows$z * (rows$g == "b")
  )
  for (held in list(x, as.data.frame(x), Matrix::Matrix(x, sparse = TRUE))) {
    fit <- quick_xy(held, rows$y)
    expect_values(
      average_effect(fit, "a", by = "b"),
      as.matrix(fit)[, c("a", "a")],
      1e-7
    )
    expect_values(average_effect(fit, 2), as.matrix(fit)[, "b"])
  }
})

test_that("R-squared is the model's own share of variance", {
  variances <- list(
    gaussian = \(mu, aux) aux^2 + 0 * mu,
    binomial = \(mu, aux) mu * (1 - mu),
    poisson = \(mu, aux) mu,
    neg_binomial_2 = \(mu, aux) mu + mu^2 / aux,
    Gamma = \(mu, aux) mu^2 / aux,
    inverse.gaussian = \(mu, aux) mu^3 / aux,
    lognormal = \(mu, aux) mu^2 * (exp(aux^2) - 1),
    student = \(mu, aux) aux[, 1]^2 * aux[, 2] / pmax(aux[, 2] - 2, 0) + 0 * mu,
    beta = \(mu, aux) mu * (1 - mu) / (1 + aux)
  )
  withr::local_seed(1)
  for (family in names(variances)) {
    case <- Find(\(x) x$family == family, family_cases)
    fit <- fit_case(case, simulate_case(case, 60), weights = rep(1:2, 30))
    means <- posterior_epred(fit)[, rep(1:60, rep(1:2, 30))]
    explained <- apply(means, 1, var)
    noise <- rowMeans(variances[[family]](means, as.matrix(fit)[, -(1:3)]))
    expect_values(bayes_R2(fit), explained / (explained + noise))
  }
  fit <- quick_glm(cbind(hits, trials - hits) ~ x, rows, "binomial")
  means <- posterior_epred(fit)
  counts <- means * rep(rows$trials, each = 120)
  explained <- apply(counts, 1, var)
  expect_values(
    bayes_R2(fit),
    explained / (explained + rowMeans(counts * (1 - means)))
  )
  far <- quick_glm(I(y + 1e9) ~ x, rows)
  explained <- as.matrix(far)[, "x"]^2 * var(rows$x)
  expect_values(
    bayes_R2(far),
    explained / (explained + as.matrix(far)[, "sigma"]^2),
    1e-6
  )
})

test_that("a step gets contrasts, and a kink or a curve a slope", {
  names_of <- \(formula, variable) {
    posterior::variables(average_effect(quick_glm(formula, mtcars), variable))
  }
  for (formula in c(mpg ~ ifelse(cyl >= 6, 1, 0), mpg ~ floor(cyl / 5))) {
    expect_identical(names_of(formula, "cyl"), c("cyl: 6 - 4", "cyl: 8 - 4"))
  }
  expect_input_error(names_of(mpg ~ round(qsec), "qsec"), "no slope")
  expect_identical(names_of(mpg ~ abs(cyl - 6) + pmax(cyl, 6), "cyl"), "cyl")
  steep <- mpg ~ sqrt(carb - 0.999) + exp(carb)
  expect_identical(names_of(steep, "carb"), "carb")
})

test_that("new rows at 0 do not make a slope a contrast", {
  at <- data.frame(wt = 0, am = 0)
  fit <- quick_xy(mtcars[names(at)], mtcars$mpg)
  small <- quick_glm(mpg ~ wt + am, mtcars, keep_data = FALSE)
  name <- \(...) posterior::variables(average_effect(..., newdata = at))
  expect_identical(c(name(fit, "wt"), name(small, "wt")), c("wt", "wt"))
  expect_identical(name(fit, "am"), "am: 1 - 0")
})
