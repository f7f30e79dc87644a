# Writes the fixtures of the installed package's formats, where there are none.
# Those of a released format must never be written again.
library(bayesgpu)

path <- sprintf(
  "tests/testthat/fixtures/fit-format-%d.rds",
  bayesgpu:::fit_format
)
if (!file.exists(path)) {
  options <- list(chains = 2, iter_sampling = 20, seed = 1, device = "cpu")
  fit <- \(f, ...) suppressWarnings(do.call(f, c(list(...), options)))
  gears <- factor(mtcars$am, labels = c("automatic", "manual"))
  per_ton <- function(x) x / 2
  fits <- list(
    matrix = fit(fit_logit_gpu, mtcars["wt"], gears),
    formula = fit(
      fit_glm_gpu,
      carb ~ poly(hp, 2) + factor(cyl) + offset(log(per_ton(wt))),
      mtcars,
      "poisson",
      weights = quote(gear),
      algorithm = "nuts"
    )
  )
  results <- \(fit) list(coef(fit), predict(fit), log_lik(fit, ndraws = 2))
  saveRDS(list(fits = fits, results = lapply(fits, results)), path)
}
