withr::with_seed(1, {
  rows <- data.frame(
    g = rep(c(1:7, 100000L), each = 10),
    h = c("u", "v", "w", "x"),
    x = rnorm(80),
    f = gl(2, 5, 80, c("no", "yes"))
  )
  rows$y <- rows$x + rep(rnorm(8, sd = 2), each = 10) + rnorm(80)
})
fit <- quick_groups(y ~ x + (x | g) + (1 | h), rows, iter_sampling = 200)
draws <- as.matrix(fit)
main <- function(formula, data = rows, ...) {
  names(coef(quick_groups(formula, data, ...)))
}
effect <- \(level, term = "Intercept") {
  draws[, sprintf("r_g[%s,%s]", level, term)]
}

test_that("lme4's syntax gives brms's names", {
  expect_identical(
    colnames(draws)[c(1:8, 12:13, 27)],
    c(
      "(Intercept)",
      "x",
      "sigma",
      "sd_h__Intercept",
      "sd_g__Intercept",
      "sd_g__x",
      "cor_g__Intercept__x",
      "r_h[u,Intercept]",
      "r_g[1,Intercept]",
      "r_g[1,x]",
      "r_g[100000,x]"
    )
  )
  expect_identical(
    main(y ~ (x || g)),
    c("(Intercept)", "sigma", "sd_g__Intercept", "sd_g__x")
  )
  expect_identical(
    main(y ~ 0 + (0 + f | g)),
    c("sigma", "sd_g__fno", "sd_g__fyes", "cor_g__fno__fyes")
  )
  expect_identical(
    main(y ~ (1 | g / f))[3:4],
    c("sd_g__Intercept", "sd_f:g__Intercept")
  )
  expect_identical(
    main(y ~ . + (1 | g) - h),
    c("(Intercept)", "x", "fyes", "sigma", "sd_g__Intercept")
  )
  expect_identical(
    main(y ~ f + (1 | f:h) + (0 + exp(x) | factor(g)))[4:5],
    c("sd_f:h__Intercept", "sd_factor(g)__exp(x)")
  )
})

test_that("terms that make no sense are refused", {
  refused <- \(formula, text, ...) {
    expect_input_error(quick_groups(formula, rows, ...), text)
  }
  refused(y ~ x | g, "Add each in brackets")
  refused(y ~ x * (1 | g), "is not a group-level term")
  refused(y ~ (1 | 1), "is not a group-level term")
  refused(y ~ (1 | g) + (x | g), '"Intercept" twice')
  refused(y ~ (0 | g), "no effect")
  refused(y ~ (1 | g), "one level", subset = rows$g == 1)
  refused(y ~ (factor(x) | g), "limit is 20")
  refused(y ~ (1 | nowhere), "cannot be evaluated")
  refused(y ~ (1 | g), "cannot be flat", prior_group = prior_flat())
  refused(y ~ (1 | g), "only for `prior`", prior_group = prior_horseshoe())
  refused(y ~ x, "less than the 1 coefficient", prior = prior_horseshoe(1))
  expect_input_error(
    quick_groups(y ~ (1 | h), transform(rows, h = sub("u", "", h))),
    "Give it a group"
  )
  expect_warning(
    quick_groups(y ~ x, rows, prior_group = prior_normal()),
    "is not used"
  )
  expect_warning(quick_groups(y ~ (1 | x), rows, max_treedepth = 15), "one row")
  expect_warning(
    quick_groups(y ~ (1 | g), rows, algorithm = "independence"),
    "has group-level terms"
  )
  expect_error(
    quick_groups(
      x > 0 ~ x + (1 | g),
      rows,
      "binomial",
      prior = prior_flat(),
      prior_intercept = prior_flat()
    ),
    "improper"
  )
})

test_that("an identifier's type, and rows that do not count, change nothing", {
  refit <- \(data, ...) {
    quick_groups(
      y ~ x + (x | g) + (1 | h),
      data,
      iter_sampling = 200,
      ...
    )$draws
  }
  expect_identical(refit(transform(rows, g = as.double(g))), fit$draws)
  expect_identical(
    refit(transform(rows, g = factor(g, c(0L, unique(g))))),
    fit$draws
  )
  extra <- rbind(rows, transform(rows[1:2, ], g = c(NA, 9L)))
  expect_identical(refit(extra, subset = !extra$g %in% 9), fit$draws)
  new <- data.frame(g = "100000", h = factor("u"), x = 1)
  expect_identical(predict(fit, new), predict(fit, transform(new, g = 1e5)))
})

test_that("the accessors take lme4's forms", {
  expect_identical(fixef(fit), colMeans(draws[, 1:2]))
  expect_identical(ngrps(fit), c(g = 8L, h = 4L))
  expect_equal(ranef(fit)$g["3", "x"], mean(effect(3, "x")))
  expect_named(ranef(fit)$g, c("(Intercept)", "x"))
  expect_equal(
    attr(ranef(fit, condVar = TRUE)$g, "postVar")[1, 2, 3],
    cov(effect(3), effect(3, "x"))
  )
  table <- as.data.frame(VarCorr(fit))
  expect_identical(table$grp, c("g", "g", "g", "h", "Residual"))
  expect_equal(table$sdcor, unname(colMeans(draws[, c(5:7, 4, 3)])))
  expect_output(print(VarCorr(fit)), "[(]Intercept[)] and x +correlation")
  expect_equal(
    c(posterior::draws_of(posterior::as_draws_rvars(fit)$r_g["3", "x"])),
    unname(effect(3, "x"))
  )
  expect_input_error(ranef(quick_groups(y ~ x, rows)), "no group-level terms")

  shown <- capture.output(print(fit, max_rows = 1))
  expect_match(shown, "g (8 levels), h (4 levels)", fixed = TRUE, all = FALSE)
  expect_match(shown, "^cor_g__Intercept__x", all = FALSE)
  expect_false(any(startsWith(shown, "r_")))
  expect_identical(tidy(fit)$term, colnames(draws)[1:7])
  expect_identical(colnames(model.matrix(fit)), c("(Intercept)", "x"))
  expect_identical(deparse1(formula(fit)), "y ~ x + (x | g) + (1 | h)")
  expect_identical(prior_summary(fit)$variable, colnames(draws)[1:6])
})

test_that("lme4's generics and ours serve both packages' models", {
  skip_if_not_installed("lme4")
  peer <- lme4::lmer(y ~ x + (1 | g), rows)
  expect_identical(ngrps(peer), c(g = 8))
  expect_identical(lme4::ngrps(fit), ngrps(fit))
  own <- quick_groups(y ~ x + (1 | g), rows, iter_sampling = 1000)
  expect_equal(
    ranef(own)$g,
    ranef(peer)$g,
    tolerance = 0.1,
    ignore_attr = "postVar"
  )
})

test_back_ends(
  "prediction takes the terms that re.form names",
  \(where) {
    new <- data.frame(g = c(3, NA, 1), h = "v", x = c(2, 0, -1))
    at <- \(...) unname(posterior_linpred(fit, ..., device = where$device)[, 1])
    fixed <- unname(draws[, 1] + 2 * draws[, 2])
    own <- unname(effect(3) + 2 * effect(3, "x"))
    expect_equal(
      at(newdata = new),
      fixed + own + unname(draws[, "r_h[v,Intercept]"])
    )
    expect_equal(at(newdata = new[-2], re.form = ~ (x | g)), fixed + own)
    expect_equal(
      at(newdata = new, re.form = ~ (1 | g)),
      fixed + unname(effect(3))
    )
    expect_equal(at(newdata = new["x"], re.form = NA), fixed)
    expect_equal(at(newdata = new["x"], re.form = ~0), fixed)
    expect_identical(is.na(predict(fit, new)$mean), c(FALSE, TRUE, FALSE))
    expect_equal(
      log_lik(fit, device = where$device)[, 21],
      dnorm(rows$y[[21]], at(newdata = rows[21, ]), draws[, "sigma"], TRUE),
      ignore_attr = TRUE
    )
  },
  which = c("native", "OpenCL, double")
)

test_that("each new level has its own draw, which its rows share", {
  new <- data.frame(g = c(20, 20, 20, 3, 21:60), x = c(0, 1, 0, 0, rep(0, 40)))
  expect_input_error(predict(fit, new), 'no column "h"')
  expect_input_error(predict(fit, new, re.form = ~ (1 | f)), "model does not")
  expect_input_error(predict(fit, new, re_form = NA), "mean `re.form`?")
  expect_input_error(predict(fit, new, re.form = ~ (x | g)), "allow_new_levels")
  withr::local_seed(1)
  own <- posterior_linpred(
    fit,
    newdata = new,
    re.form = ~ (x | g),
    allow_new_levels = TRUE
  ) -
    posterior_linpred(fit, newdata = new, re.form = NA)
  expect_identical(own[, 1], own[, 3])
  expect_equal(own[, 4], effect(3), ignore_attr = TRUE)
  standard <- own[, -(1:4)] / draws[, "sd_g__Intercept"]
  expect_equal(sd(standard), 1, tolerance = 0.02)
  expect_lt(abs(cor(standard[, 1], standard[, 2])), 0.15)

  fit$draws[, , "cor_g__Intercept__x"] <- -0.9
  new$h <- "u"
  again <- \(f, ...) f(fit, newdata = new, allow_new_levels = TRUE, ...)
  own <- again(posterior_linpred, re.form = ~ (x | g)) -
    again(posterior_linpred, re.form = NA)
  slope <- (own[, 2] - own[, 1]) / draws[, "sd_g__x"]
  expect_equal(
    cor(slope, own[, 1] / draws[, "sd_g__Intercept"]),
    -0.9,
    tolerance = 0.05
  )
  expect_identical(
    again(posterior_predict, seed = 1),
    again(posterior_predict, seed = 1)
  )
})

test_that("what follows a fit works with groups", {
  for (package in c("loo", "emmeans", "coda", "bayesplot")) {
    skip_if_not_installed(package)
  }
  expect_equal(
    suppressWarnings(loo::waic(fit))$pointwise,
    suppressWarnings(loo::waic(log_lik(fit)))$pointwise,
    ignore_attr = TRUE
  )
  withr::local_seed(1)
  elpd <- \(x) suppressWarnings(x)$estimates[[1, 1]]
  expect_equal(
    elpd(loo::kfold(fit, K = 10)),
    elpd(loo::loo(fit)),
    tolerance = 0.05
  )
  # A group that is left out is predicted as a new one, and so far worse.
  expect_lt(elpd(loo::kfold(fit, K = 4, group = "g")), elpd(loo::loo(fit)) - 20)
  slopes <- draws[, 2] + rowMeans(effect(unique(rows$g), "x"))
  expect_equal(c(average_effect(fit, "x")), unname(slopes))
  means <- emmeans::emmeans(fit, "x", at = list(x = 2))
  expect_equal(summary(means)$emmean, median(draws[, 1] + 2 * draws[, 2]))
  expect_s3_class(
    bayesplot::pp_check(fit, stat = mean, group = "g", re.form = NA),
    "ggplot"
  )
  expect_identical(levels(plot(fit)$data$parameter), colnames(draws)[1:7])
  expect_gt(mean(bayes_R2(fit)), mean(bayes_R2(fit, re.form = NA)))
  expect_identical(
    ngrps(suppressWarnings(update(fit, . ~ . - (1 | h)))),
    c(g = 8L)
  )
  small <- suppressWarnings(update(fit, keep_data = FALSE))
  expect_identical(predict(small, rows), predict(fit, rows))
})

test_that("the horseshoe works beside groups, and for several outcomes", {
  both <- quick_groups(
    y ~ x + f + h + (1 | g),
    rows,
    prior = prior_horseshoe(1)
  )
  expect_identical(
    names(coef(both))[7:10],
    c("sigma", "hs_global", "hs_slab", "sd_g__Intercept")
  )
  expect_equal(coef(both)[["x"]], coef(fit)[["x"]], tolerance = 0.2)
  expect_output(print(both), "horseshoe(nonzero = 1", fixed = TRUE)
  expect_equal(dim(predict(both, rows)), c(80, 4))

  levels <- quick_groups(
    cut(x + y / 4, 3) ~ x + f,
    rows,
    "categorical",
    prior = prior_horseshoe(2)
  )
  expect_length(grep("hs_local", colnames(as.matrix(levels))), 4)
  expect_gt(min(coef(levels)[c(2, 5)]), 1)
})

test_that("a level with no trials has its prior, also in a refit", {
  rows$trials <- ifelse(rows$g == 1e5 & rows$f == "yes", 0, 5)
  rows$events <- pmin(rows$trials, round(abs(rows$y)))
  fit <- \(...) {
    quick_groups(
      cbind(events, trials - events) ~ (1 | g / f),
      rows,
      "binomial",
      ...
    )
  }
  expect_same_draws(
    suppressWarnings(extend_fit(fit())),
    fit(iter_sampling = 100)
  )
})

test_that("the fixed part of a formula is left as it was written", {
  expect_identical(
    main(y ~ I(x > 0 | f == "no") + (1 | g))[-2],
    c("(Intercept)", "sigma", "sd_g__Intercept")
  )
  expect_identical(
    main(y ~ (1 | g) - 1 + x),
    c("x", "sigma", "sd_g__Intercept")
  )
  nested <- quick_groups(y ~ 0 + x + (1 | h) + (1 | g / f), rows)
  fewer <- suppressWarnings(update(nested, . ~ . - x - (1 | g / f)))
  expect_named(coef(fewer), c("sigma", "sd_h__Intercept"))
  expect_input_error(main(y ~ (. | g)), "not a group-level term")
  expect_input_error(predict(fit, re.form = ~g), "`re.form` must be")
})

test_that("a level is found again, however it is written", {
  rows$day <- as.POSIXct("2020-01-01", tz = "UTC") +
    3600 * as.integer(factor(rows$h))
  rows$id <- factor(as.double(rows$g))
  rows$latin <- c("caf\xe9", "bar")
  rows$f <- addNA(replace(rows$f, 1:3, NA))
  own <- quick_groups(
    y ~ (1 | day) + (1 | latin) + (1 | id) + (1 | f) + (1 | toupper(h):f),
    transform(rows, h = factor(h))
  )
  new <- transform(rows, id = g, day = `attr<-`(day, "tzone", "Etc/GMT-1"))
  expect_equal(predict(own, new), predict(own))
  expect_false(anyNA(predict(
    own,
    transform(new, h = "z"),
    allow_new_levels = TRUE
  )))
})

test_that("an average effect leaves each row in its group", {
  own <- quick_groups(y ~ g + (1 | g), rows[rows$g < 8, ])
  expect_equal(c(average_effect(own, "g")), as.matrix(own)[, "g"])
})

test_that("negative 64-bit identifiers and POSIXlt times are groups", {
  skip_if_not_installed("bit64")
  rows <- data.frame(ChickWeight, id = -as.integer(ChickWeight$Chick))
  fit <- quick_groups(weight ~ Time + (1 | id), rows)
  rows$id <- bit64::as.integer64(rows$id)
  wide <- quick_groups(weight ~ Time + (1 | id), rows)
  expect_equal(fitted(wide), fitted(fit))
  rows$id <- as.POSIXlt(ISOdate(2020, 3, 1) + 86400 * as.integer(rows$id))
  timed <- quick_groups(weight ~ Time + (1 | id), rows)
  expect_equal(fitted(timed), fitted(fit))
})
