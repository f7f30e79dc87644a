# A prior as the reference cases write it, such as "student_t(3, 8, 10)".
read_prior <- function(text) {
  if (text == "none") {
    return(NULL)
  }
  numbers <- as.numeric(strsplit(
    sub("^[a-z_]+\\(?|\\)$", "", sub("\\)$", "", text)),
    ","
  )[[1]])
  do.call(paste0("prior_", sub("\\(.*", "", text)), as.list(numbers))
}

fit_reference <- function(case, where, ...) {
  model <- case$model
  # The diamonds' coefficients lie far out in their priors.
  fit <- \(...) {
    suppressWarnings(fit_glm_gpu(...), classes = "bayesgpu_prior_warning")
  }
  fit(
    if (model$Intercept == "yes") y ~ . else y ~ 0 + .,
    data.frame(case$x, y = case$y, check.names = FALSE),
    model$Family,
    link = model$Link,
    prior = read_prior(model$Prior),
    prior_intercept = read_prior(model[["Prior-Intercept"]]),
    prior_aux = read_prior(model[["Prior-Aux"]]),
    center = model$Center == "yes",
    iter_sampling = 3000,
    seed = 1,
    refresh = 0,
    device = where$device,
    precision = where$precision,
    ...
  )
}

# German credit with the logit link is in test-posteriors.R.
ungrouped <- c(
  "diamonds",
  "earn_height",
  "german_credit_probit",
  "kidiq_interaction",
  "kilpisjarvi",
  "logearn_interaction",
  "mesquite",
  "nes2000",
  "sblrc"
)

for (name in ungrouped) {
  test_back_ends(
    paste(name, "matches its reference posterior"),
    \(where) {
      case <- reference_case(name)
      fit <- fit_reference(case, where)
      if (where$device == "cpu" && fit_info(fit)$algorithm != "nuts") {
        nuts <- fit_reference(case, where, algorithm = "nuts")
        expect_posterior(nuts, case$posterior$mean, case$posterior$sd, 10000)
      }
      expect_identical(names(coef(fit)), case$posterior$variable)
      expect_identical(
        fit_info(fit)$backend == "opencl",
        where$device == "opencl"
      )
      expect_gt(min(summary(fit)$ess_bulk), 5000)
      expect_posterior(fit, case$posterior$mean, case$posterior$sd, 10000)
    },
    which = c("native", "OpenCL, double")
  )
}

test_that("a reference case fails without the Jacobian of log(sigma)", {
  case <- reference_case("mesquite")
  # This prior is all but 1 / sigma, which cancels it.
  case$model[["Prior-Aux"]] <- "gamma(1e-9, 1e-9)"
  draws <- fit_reference(case, back_ends$native)$draws
  z <- z_scores(draws, case$posterior$mean, case$posterior$sd, 10000)
  expect_gt(max(abs(z)), 4)
})
