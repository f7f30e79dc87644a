rows <- mixed_rows()
rows$site <- gl(12, 10, labels = letters[1:12])
fit <- suppressWarnings(
  quick_glm(y ~ x + (x | site) + (1 | g), rows, iter_warmup = 100)
)
draws <- as.matrix(fit)
spreads <- c("sd_site__Intercept", "sd_site__x", "cor_site__Intercept__x")

test_that("every method refuses an argument that it does not have", {
  methods <- getNamespaceInfo("bayesgpu", "S3methods")
  # Other packages pass arguments of their own, which vary by version.
  closed <- methods[, 4] %in% c(NA, "bayesplot", "lme4", "loo", "posterior")
  generics <- unlist(methods[methods[, 2] == "bayesgpu_fit" & closed, 1])
  # These pass theirs to loo(), or to the loo package.
  for (generic in setdiff(generics, c("loo_compare", "loo_model_weights"))) {
    owner <- switch(generic, pp_check = , plot = "bayesplot", "stats")
    if (requireNamespace(owner, quietly = TRUE)) {
      method <- get(paste0(generic, ".bayesgpu_fit"))
      expect_input_error(method(fit, qqq = 1), "There is no argument `qqq`")
    }
  }
  expect_gt(length(generics), 50)
  expect_input_error(print(VarCorr(fit), qqq = 1), "no argument `qqq`")
  expect_input_error(as.data.frame(VarCorr(fit), order = 1), "no argument")
  expect_input_error(as.matrix(fit, par = "x"), "Did you mean `pars`?")
  expect_input_error(VarCorr(fit, sigma = 2), "`sigma` must be 1")
  expect_input_error(posterior_epred(fit, weights = 2), "`weights` plays no")
  expect_input_error(predict(fit, y = 0), "`y` plays no part")
})

test_that("the arguments that R itself passes are taken", {
  expect_values(as.matrix(data.frame(fit)), draws)
  expect_identical(data.frame(VarCorr(fit)), as.data.frame(VarCorr(fit)))
  expect_identical(vcov(fit, complete = FALSE), vcov(fit))
  expect_identical(coef(fit, complete = FALSE), coef(fit))
  expect_identical(nobs(fit, use.fallback = TRUE), 120L)
  expect_identical(deparse(as.formula(fit)), deparse(formula(fit)))
  expect_identical(deparse(formula(fit, fixed.only = TRUE)), "y ~ x")
  expect_identical(row.names(as.data.frame(fit, 120:1))[[1]], "120")
  expect_values(model.matrix(fit, data = data.frame(x = 7:8)), cbind(1, 7:8))
  expect_identical(model.frame(fit, data = rows[3:4, ])$x, rows$x[3:4])
})

test_that("draws are chosen by name, by array or by pattern", {
  two <- c("sigma", "x")
  expect_identical(as.matrix(fit, pars = two), draws[, two])
  expect_identical(as.matrix(fit, variable = two), draws[, two])
  expect_identical(as.array(fit, pars = "x"), fit$draws[, , "x", drop = FALSE])
  expect_named(
    as.data.frame(fit, pars = "x", regex_pars = "^(sd|cor)_site"),
    c("x", spreads)
  )
  expect_identical(ncol(as.matrix(fit, pars = "r_site")), 24L)
  expect_identical(
    rownames(posterior_interval(fit, regex_pars = "^(sd|cor)_site")),
    spreads
  )
  expect_input_error(as.matrix(fit, pars = "z"), "`pars` must be among")
  expect_input_error(as.matrix(fit, regex_pars = "("), "`regex_pars` must")
  expect_input_error(as.matrix(fit, pars = "x", variable = "x"), "not both")
  expect_input_error(as.matrix(fit, pars = "x", regex = TRUE), "`regex`")

  for (format in c("", "_array", "_df", "_list", "_matrix", "_rvars")) {
    convert <- getExportedValue("posterior", paste0("as_draws", format))
    chosen <- convert(fit, variable = c("x", "lp__"))
    chosen <- posterior::as_draws_array(chosen)
    expect_values(chosen, fit$draws[, , c("x", "lp__")])
    chosen <- convert(fit, variable = "^(sd|cor)_site", regex = TRUE)
    expect_identical(posterior::variables(chosen), spreads)
  }
  rvar <- \(...) posterior::as_draws_rvars(fit, ...)$r_site
  expect_identical(dim(rvar(variable = "r_site")), c(12L, 2L))
  expect_values(mean(rvar("r_site[b,x]")), mean(draws[, "r_site[b,x]"]))
})

test_that("fixef(), ranef() and VarCorr() give brms's tables and draws", {
  x <- draws[, "x"]
  expect_identical(fixef(fit, summary = FALSE), draws[, 1:2])
  expect_equal(fixef(fit, robust = TRUE, pars = "x"), c(x = median(x)))
  expect_equal(
    fixef(fit, robust = TRUE, probs = 0.1)["x", ],
    c(Estimate = median(x), Est.Error = mad(x), Q10 = quantile(x, 0.1)[[1]])
  )
  expect_input_error(fixef(fit, summary = FALSE, probs = 0.1), "`probs`")

  one <- draws[, "r_site[c,x]"]
  expect_identical(ranef(fit, summary = FALSE)$site[, "c", "x"], one)
  expect_values(
    ranef(fit, summary = TRUE)$site["c", , "x"],
    column_summaries(cbind(one))
  )
  expect_equal(ranef(fit, robust = TRUE)$site["c", "x"], median(one))
  expect_named(ranef(fit, groups = "g"), "g")
  expect_identical(lapply(ranef(fit, pars = "x"), names), list(site = "x"))
  expect_named(ranef(fit, pars = "(Intercept)")$site, "(Intercept)")

  covariance <- apply(draws[, spreads], 1, prod)
  expect_equal(VarCorr(fit, summary = FALSE)$site$cov[, 2, 1], covariance)
  tables <- VarCorr(fit, summary = TRUE)
  expect_values(tables$site$sd, column_summaries(draws[, spreads[1:2]]))
  expect_equal(tables$site$cor[1, "Estimate", 2], mean(draws[, spreads[[3]]]))
  expect_equal(tables$residual__$sd[[1]], sigma(fit))
  medians <- VarCorr(fit, robust = TRUE)
  expect_equal(attr(medians, "sc"), median(draws[, "sigma"]))
})

test_that("print() takes the number of decimal places", {
  line <- grep("^x ", capture.output(print(fit, digits = 5)), value = TRUE)
  expect_match(line, sprintf("^x +%.5f ", coef(fit)[["x"]]))
  expect_input_error(print(fit, digits = -1), "`digits` must")
})

test_that("tidy() takes broom.mixed's arguments", {
  expect_identical(tidy(fit, effects = "fixed")$term, c("(Intercept)", "x"))
  expect_identical(tidy(fit, effects = "auxiliary")$term, "sigma")
  table <- tidy(fit, effects = "ran_pars", exponentiate = TRUE)
  expect_setequal(
    paste(table$group, table$term, table$estimate),
    paste(
      c("site", "site", "site", "g", "Residual"),
      c(
        "sd__(Intercept)",
        "sd__x",
        "cor__(Intercept).x",
        "sd__(Intercept)",
        "sd__Observation"
      ),
      apply(draws[, c(spreads, "sd_g__Intercept", "sigma")], 2, mean)
    )
  )
  table <- tidy(fit, effects = "ran_vals")
  expect_values(
    table$estimate[table$level == "c" & table$term == "x"],
    mean(draws[, "r_site[c,x]"])
  )
  expect_identical(nrow(tidy(quick_glm(y ~ x, rows), effects = "ran_vals")), 0L)
  expect_input_error(tidy(fit, effects = "random"), "`effects` must")

  table <- tidy(fit, robust = TRUE, rhat = TRUE, ess = TRUE)
  expect_values(
    unlist(table[2, -1]),
    c(median(draws[, 2]), mad(draws[, 2]), unlist(summary(fit)[2, 7:8]))
  )
  skip_if_not_installed("coda")
  table <- tidy(fit, TRUE, 0.8, conf.method = "HPDinterval")
  expect_values(
    as.matrix(table[c("conf.low", "conf.high")]),
    coda::HPDinterval(coda::as.mcmc(draws[, table$term]), 0.8)
  )
  skip_if_not_installed("loo")
  without_k_warnings(
    expect_equal(
      glance(fit, looic = TRUE)$looic,
      loo::loo(fit)$estimates[["looic", "Estimate"]]
    )
  )
})

test_that("brms's and lme4's names for the group arguments are taken", {
  new <- data.frame(x = 1, site = "new", g = "a")
  for (method in list(posterior_epred, posterior_linpred, predict, augment)) {
    expect_identical(
      method(fit, newdata = new, re_formula = NA),
      method(fit, newdata = new, re.form = NA)
    )
  }
  expect_identical(
    posterior_predict(fit, new, seed = 1, allow.new.levels = TRUE),
    posterior_predict(fit, new, seed = 1, allow_new_levels = TRUE)
  )
  expect_input_error(predict(fit, re_formula = NA, re.form = NA), "only one")
  skip_if_not_installed("emmeans")
  expect_input_error(emmeans::ref_grid(fit, re_formula = NULL), "at zero")
})

test_that("plots use or refuse each argument", {
  skip_if_not_installed("bayesplot")
  check <- \(...) bayesplot::pp_check(fit, ..., seed = 1)$data
  expect_identical(
    check("stat", re_formula = NA),
    check("stat", re.form = NA)
  )
  expect_values(unique(check("intervals", prob = 0.3)$inner_width), 0.3)
  expect_input_error(check("density", stat = sd), "`stat` plays no part")
  expect_input_error(check("stat", prob = 0.5), "`prob` plays no part")
  expect_input_error(check("intervals", prob_outter = 1), "`prob_outer`")
  expect_values(unique(plot(fit, prob_outer = 0.7)$data$outer_width), 0.7)
  expect_named(bayesplot::rhat(fit, regex_pars = "^sig"), "sigma")
})

# Both packages expect `%||%` of base R, which has it from 4.4 on.
local_null_default <- function(frame = parent.frame()) {
  withr::local_environment(
    list2env(list("%||%" = `%||%`)),
    warn.conflicts = FALSE,
    .local_envir = frame
  )
}

test_that("marginaleffects passes `re_formula` on", {
  skip_if_not_installed("marginaleffects")
  local_null_default()
  # It warns of an argument that it does not know, and passes it on.
  estimates <- function(...) {
    suppressWarnings(marginaleffects::predictions(fit, ...))$estimate
  }
  expect_values(
    estimates(re_formula = NA),
    apply(posterior_epred(fit, re.form = NA), 2, median)
  )
  expect_error(estimates(re_formla = NA), "no argument `re_formla`")
  expect_error(estimates(include_random = FALSE), "no argument")
})

test_that("modelsummary exponentiates only the coefficients", {
  skip_if_not_installed("modelsummary")
  local_null_default()
  shown <- function(...) {
    table <- suppressMessages(modelsummary::modelsummary(
      fit,
      output = "data.frame",
      exponentiate = TRUE,
      statistic = NULL,
      fmt = 8,
      ...
    ))
    expect_true("Num.Obs." %in% table$term)
    as.double(table[table$part == "estimates", ncol(table)])
  }
  wanted <- c(exp(coef(fit)[1:2]), coef(fit)[-(1:2)])
  expect_values(shown(), wanted, 1e-6)
  expect_values(shown(effects = "fixed", width = 1), wanted[1:2], 1e-6)
})
