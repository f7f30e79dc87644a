# Other packages' calls on a fit, beside the same call on a glm() or lme4 fit.
# tools/test-companions.sh runs these with the packages' current releases.
library(bayesgpu)

set.seed(1)
n <- 2000
rows <- data.frame(
  x = rnorm(n),
  f = gl(3, 1, n, letters[1:3]),
  g = gl(40, n / 40),
  w = rpois(n, 2) + 1,
  e = rexp(n) + 0.1
)
rows$z <- rows$x + rnorm(n)
rows$y <- 100 * (rows$x + as.integer(rows$f) + rnorm(40)[rows$g] + rnorm(n))
rows$yes <- rbinom(n, 1, plogis(rows$y / 100 - 2))
rows$count <- rpois(n, rows$e * exp(rows$x / 2))
rows$grade <- cut(rows$y, 3, c("low", "mid", "high"), ordered_result = TRUE)
rownames(rows) <- paste0("r", n:1)

ours <- \(...) fit_glm_gpu(..., seed = 1, device = "cpu", refresh = 0)
linear <- ours(y ~ x + f + z, rows)
linear_peer <- lm(y ~ x + f + z, rows)
logit <- ours(yes ~ x + f + z, rows, binomial())
logit_peer <- glm(yes ~ x + f + z, binomial(), rows)
mixed <- ours(y ~ x + f + (1 | g), rows)
mixed_peer <- lme4::lmer(y ~ x + f + (1 | g), rows)
ordinal <- ours(grade ~ x + f + z, rows, "cumulative")

# Within a quarter of the peer's standard error.
expect_near <- function(found, peer) {
  expect_identical(nrow(found), nrow(peer))
  for (name in c("estimate", "conf.low", "conf.high")) {
    expect_lt(max(abs(found[[name]] - peer[[name]]) / peer$std.error), 0.25)
  }
}

test_that("tidybayes gives each row its own draws", {
  new <- rows[c(9, 4, 700), ]
  table <- tidybayes::add_epred_draws(new, mixed, re_formula = NA, ndraws = 50)
  expect_equal(
    matrix(table$.epred, 50),
    unname(posterior_epred(mixed, new, 50, re.form = NA))
  )
  expect_identical(unique(table$x), new$x)
  expect_identical(nrow(tidybayes::median_qi(table)), 3L)
  means <- tidybayes::add_epred_rvars(new, logit)$.epred
  expect_equal(
    mean(means),
    unname(predict(logit_peer, new, "response")),
    tolerance = 0.01
  )
  links <- tidybayes::add_linpred_draws(new, linear, dpar = "sigma")
  expect_equal(mean(links$sigma), sigma(linear))
  outcomes <- tidybayes::add_predicted_draws(new, ordinal, seed = 1)
  shares <- tidybayes::add_epred_draws(new, ordinal)
  expect_equal(
    c(proportions(table(outcomes$.row, outcomes$.prediction), 1)),
    c(tapply(shares$.epred, shares[c(".row", ".category")], mean)),
    tolerance = 0.05
  )
  expect_length(tidybayes::add_predicted_rvars(new, linear)$.prediction, 3)
  levels <- tidybayes::spread_draws(mixed, r_g[level, effect])
  expect_equal(mean(levels$r_g[levels$level == 7]), ranef(mixed)$g["7", 1])
})

test_that("bayestestR and parameters summarise the draws", {
  table <- bayestestR::describe_posterior(linear)
  expect_equal(table$Median, unname(apply(as.matrix(linear), 2, median)))
  expect_equal(table$ROPE_high[[1]], bayestestR::rope_range(linear_peer)[[2]])
  expect_output(print(table), "Rhat")
  expect_equal(bayestestR::eti(logit)$CI_low, unname(confint(logit)[, 1]))
  found <- parameters::model_parameters(logit, exponentiate = TRUE)
  peer <- parameters::model_parameters(logit_peer, exponentiate = TRUE)
  expect_equal(found$Median, peer$Coefficient, tolerance = 0.02)
  expect_equal(found$CI_high, peer$CI_high, tolerance = 0.03)
  found <- parameters::model_parameters(linear, exponentiate = TRUE)
  expect_equal(found$Median[[6]], sigma(linear_peer), tolerance = 0.01)
  expect_output(print(found), "sigma")
})

test_that("performance agrees with the peers, or refuses", {
  expect_equal(
    performance::r2(linear)$R2_Bayes,
    summary(linear_peer)$r.squared,
    tolerance = 0.01
  )
  expect_equal(
    performance::r2(logit)$R2_Bayes,
    unname(performance::r2(logit_peer)$R2_Tjur),
    tolerance = 0.02
  )
  expect_equal(
    performance::icc(mixed)[[1]],
    performance::icc(mixed_peer)[[1]],
    tolerance = 0.03
  )
  formula <- yes ~ x + (x | g)
  expect_equal(
    unlist(performance::icc(ours(formula, rows, binomial()))[1:3]),
    unlist(performance::icc(
      suppressMessages(lme4::glmer(formula, rows, binomial())),
      tolerance = 0
    )[1:3]),
    tolerance = 0.15
  )
  vifs <- \(model) performance::check_collinearity(model)$VIF
  expect_equal(vifs(linear), vifs(linear_peer), tolerance = 0.04)
  expect_equal(vifs(logit), vifs(logit_peer), tolerance = 0.04)
  expect_equal(vifs(mixed), vifs(mixed_peer), tolerance = 0.04)
  expect_equal(
    vifs(ordinal),
    vifs(MASS::polr(grade ~ x + f + z, rows, Hess = TRUE)),
    tolerance = 0.04
  )
  expect_error(vifs(ours(f ~ x + z, rows, "categorical")), "no VIFs")
  expect_error(performance::r2(ordinal), "no R-squared")
})

test_that("marginaleffects agrees with the peers", {
  both <- function(f, fit, peer, ...) {
    expect_near(f(fit, ...), suppressWarnings(f(peer, ...)))
  }
  both(marginaleffects::hypotheses, logit, logit_peer, "x - z = 0")
  both(marginaleffects::hypotheses, linear, linear_peer, "x / fb = 1")
  both(marginaleffects::avg_slopes, mixed, mixed_peer)
  slopes <- marginaleffects::avg_slopes(logit, variables = "x")
  expect_identical(nrow(marginaleffects::get_draws(slopes)), 4000L)
  both(
    marginaleffects::avg_slopes,
    ours(yes ~ x + f, rows, binomial(), weights = w),
    glm(yes ~ x + f, binomial(), rows, weights = w),
    wts = TRUE
  )
  exposed <- ours(count ~ x, rows, poisson(), offset = log(e))
  grid <- marginaleffects::datagrid(model = exposed, x = 0:1)
  expect_near(
    marginaleffects::predictions(exposed, grid),
    marginaleffects::predictions(
      glm(count ~ x + offset(log(e)), poisson(), rows),
      grid,
      type = "response"
    )
  )
  curved <- ours(list(y ~ s(x) + f, sigma ~ z), rows)
  slopes <- marginaleffects::avg_slopes(curved, variables = "x")
  expect_equal(
    slopes$estimate,
    median(average_effect(curved, "x")),
    tolerance = 1e-3
  )
})

test_that("emmeans averages an offset as it does a glm()'s", {
  formula <- count ~ f + offset(log(e))
  means <- \(model) predict(emmeans::emmeans(model, "f"))
  expect_equal(
    means(ours(formula, rows, poisson())),
    means(glm(formula, poisson(), rows)),
    tolerance = 0.03
  )
})

test_that("modelsummary has tidy()'s figures and a plain footer", {
  table <- modelsummary::modelsummary(
    logit,
    output = "data.frame",
    exponentiate = TRUE
  )
  expect_identical(
    table[table$term == "x", 4][[1]],
    sprintf("%.3f", exp(coef(logit)[["x"]]))
  )
  footer <- table[table$part == "gof", ]
  expect_identical(
    footer$term,
    c("Num.Obs.", "Draws", "Highest R-hat", "Lowest ESS")
  )
  expect_match(footer[3, 4], "^1[.][0-9]{3}$")
})

test_that("priorsense finds a prior that is too narrow", {
  expect_warning(
    narrow <- ours(
      yes ~ x + f,
      rows,
      binomial(),
      prior = list(x = prior_normal(0, 0.05))
    ),
    "conflicts"
  )
  found <- suppressWarnings(priorsense::powerscale_sensitivity(narrow))
  expect_gt(found$prior[found$variable == "x"], 0.3)
  expect_lt(max(priorsense::powerscale_sensitivity(logit)$prior), 0.05)
})

test_that("bridgesampling agrees with its own sampler of the same density", {
  unit <- prior_normal(0, 1)
  fit <- ours(
    yes ~ x,
    rows,
    binomial(),
    prior = unit,
    prior_intercept = unit,
    center = FALSE
  )
  density <- \(b, data) {
    sum(
      dbinom(rows$yes, 1, plogis(b[1] + b[2] * rows$x), TRUE),
      dnorm(b, log = TRUE)
    )
  }
  bounds <- stats::setNames(c(Inf, Inf), names(coef(fit)))
  peer <- bridgesampling::bridge_sampler(
    as.matrix(fit),
    density,
    data = NULL,
    lb = -bounds,
    ub = bounds,
    silent = TRUE
  )
  found <- bridgesampling::bridge_sampler(fit)
  expect_lt(abs(log(bridgesampling::bf(found, peer)$bf)), 0.01)
  expect_lt(bridgesampling::error_measures(found)$cv, 0.01)
})

test_that("projpred ranks the predictors that matter first", {
  for (fit in list(linear, logit)) {
    chosen <- projpred::varsel(fit, verbose = FALSE, seed = 1)
    expect_identical(projpred::ranking(chosen)$fulldata, c("x", "f", "z"))
  }
  whole <- projpred::project(
    linear,
    predictor_terms = c("x", "f", "z"),
    verbose = FALSE,
    seed = 1
  )
  expect_equal(colMeans(as.matrix(whole)), coef(linear), tolerance = 0.01)
  checked <- projpred::cv_varsel(
    logit,
    validate_search = FALSE,
    verbose = FALSE,
    seed = 1
  )
  expect_identical(projpred::suggest_size(checked), 2)
  expect_error(projpred::get_refmodel(ordinal), "projpred takes")
})
