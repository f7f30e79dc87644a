skip_if_not_installed("bayesplot")

drawn <- function(plot) {
  withr::local_pdf(NULL)
  print(plot)
  plot
}

test_that("a curve is the prediction with the rest at typical values", {
  fit <- quick_glm(mpg ~ log(wt) * factor(am) + hp + (1 | cyl), mtcars)
  plot <- drawn(plot_effects(fit, c("wt", "am"), prob = 0.8))
  rows <- with(plot$data, data.frame(wt, am = as.double(paste(am)), hp = 123))
  wanted <- predict(fit, rows, re.form = NA, probs = c(0.1, 0.9))
  expect_values(
    as.matrix(plot$data[c(".mean", ".lower", ".upper")]),
    as.matrix(wanted[-2])
  )
  expect_identical(
    plot$labels$caption,
    "At hp = 123. The effects of cyl are zero"
  )

  plot <- drawn(plot_effects(fit, "cyl", at = list(hp = 200)))
  rows <- data.frame(cyl = c(4, 6, 8), wt = 3.215, am = 0, hp = 200)
  expect_values(plot$data$.mean, predict(fit, rows)$mean)
  expect_input_error(plot_effects(fit, "qsec"), "`variables` must be")
})

test_that("typical values count a row as often as its weight", {
  rows <- transform(as.data.frame(Titanic), deck = as.integer(Class))
  for (term in c("Class", "deck")) {
    formula <- reformulate(c("Sex", term), "Survived")
    fits <- list(
      quick_glm(formula, rows, "binomial", weights = Freq),
      quick_glm(formula, rows[rep(1:32, rows$Freq), ], "binomial")
    )
    captions <- lapply(fits, \(fit) plot_effects(fit, "Sex")$labels$caption)
    expect_identical(captions[[1]], captions[[2]])
    expect_match(captions[[1]], "Class = Crew|deck = 3")
  }
})

test_that("an averaged one differs by the average effect, for each level", {
  rows <- transform(mtcars, grade = cut(mpg, 3, ordered_result = TRUE))
  fit <- quick_glm(grade ~ wt + am, rows, "cumulative")
  table <- drawn(plot_effects(fit, "am", average = TRUE))$data
  changes <- table$.mean[table$am == 1] - table$.mean[table$am == 0]
  expect_values(changes, colMeans(average_effect(fit, "am")))
  expect_length(unique(drawn(plot_effects(fit, c("wt", "am")))$data$.level), 3)
})

test_that("intervals of other kinds and sizes have their own axes", {
  fit <- quick_glm(mpg ~ wt + am + disp + hp, mtcars, iter_sampling = 200)
  plot <- drawn(plot(fit))
  panels <- split(as.character(plot$data$parameter), plot$data$panel)
  expect_identical(
    unname(panels),
    list("(Intercept)", c("wt", "am"), c("disp", "hp"), "sigma")
  )
  expect_identical(as.integer(plot$layers[[1]]$data$panel), 2:3)
  for (layer in ggplot2::ggplot_build(plot)$data[-1]) {
    expect_identical(tabulate(layer$PANEL), c(1L, 2L, 2L, 1L))
  }
})

test_that("a factor's levels are sorted by their effects", {
  fit <- quick_glm(weight ~ Time + (Time | Chick), ChickWeight)
  effects <- ranef(fit)$Chick
  table <- drawn(plot(fit, "levels"))$data
  expect_identical(levels(table$level), rownames(effects)[order(effects[[1]])])
  totals <- drawn(plot(fit, "levels", total = TRUE))$data
  expect_values(
    totals$mean[totals$effect == "Time"],
    effects$Time + coef(fit)[["Time"]]
  )
})

test_that("checks say what they leave out, and how far out the data is", {
  withr::local_seed(1)
  rows <- data.frame(
    x = rnorm(2000),
    y = c(rnorm(1998), 40, 50),
    n = rnbinom(2000, 1, mu = 9)
  )
  fit <- quick_glm(y ~ x, rows)
  plot <- drawn(bayesplot::pp_check(fit, seed = 1))
  beyond <- sum(rows$y < min(plot$data$x) | rows$y > max(plot$data$x))
  expect_match(
    plot$labels$caption,
    sprintf("Beyond the axis: %d of .* to 50", beyond)
  )

  plot <- drawn(bayesplot::pp_check(fit, stat = max, group = "x", seed = 1))
  expect_identical(nlevels(plot$data$group), 4L)
  tails <- Find(\(one) inherits(one$geom, "GeomLabel"), plot$layers)$data$text
  expect_true("P(at least observed) < 0.0083" %in% tails)

  plot <- drawn(bayesplot::pp_check(
    quick_glm(n ~ x, rows, "poisson"),
    seed = 1
  ))
  labels <- ggplot2::layer_scales(plot)$x$get_labels()
  expect_match(labels[[length(labels)]], "or more")
})

test_that("LOO-PIT passes a right model of counts, and fails a wrong one", {
  skip_if_not_installed("loo")
  withr::local_seed(1)
  rows <- data.frame(x = rnorm(600))
  rows$y <- rnbinom(600, 1, mu = exp(1 + rows$x / 2))
  largest <- function(family) {
    fit <- quick_glm(y ~ x, rows, family, iter_sampling = 250)
    plot <- drawn(without_k_warnings(bayesplot::pp_check(
      fit,
      "loo_pit",
      seed = 1
    )))
    sqrt(600) * max(abs(plot$layers[[2]]$data$excess))
  }
  # Kolmogorov's statistic passes 1.63 once in 100.
  expect_lt(largest("neg_binomial_2"), 1.63)
  expect_gt(largest("poisson"), 3)
})
