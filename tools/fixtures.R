# Writes the fixtures of the installed package's formats, where there are none.
# Those of a released format must never be written again.
library(bayesgpu)

fixture <- function(kind) {
  sprintf(
    "tests/testthat/fixtures/%s-format-%d.rds",
    kind,
    bayesgpu:::fit_format
  )
}

# A shard for each number of cylinders.
by_cylinders <- str2lang(
  "sharded_data(split(mtcars, ~cyl), function(x) list(x['hp'], x$carb))"
)

path <- fixture("fit")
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
    ),
    groups = fit(
      fit_glm_gpu,
      mpg ~ wt + hp + (1 | carb),
      mtcars,
      prior = prior_horseshoe(1)
    )
  )
  results <- \(fit) list(coef(fit), predict(fit), log_lik(fit, ndraws = 2))
  sharded <- fit(fit_glm_gpu_xy, eval(by_cylinders), family = "poisson")
  saveRDS(
    list(
      fits = fits,
      results = lapply(fits, results),
      sharded = list(fit = sharded, predicted = predict(sharded, mtcars))
    ),
    path
  )
}

# Fits whose rows or formulas are harder to keep, each with what it gave, and
# the draws with which its chains went on.
path <- fixture("formulas")
if (!file.exists(path)) {
  cars <- transform(mtcars, hp = replace(hp, 3, NA), make = rownames(mtcars))
  shift <- 3
  less <- function(x) x - shift
  least <- 15
  outside <- mtcars$gear
  calls <- expression(
    helper = fit_glm_gpu(mpg ~ less(wt) + hp, cars, subset = qsec > least),
    ranks = fit_glm_gpu(mpg ~ rank(wt), cars, weights = outside + 0:1),
    padded = fit_glm_gpu(mpg ~ hp, cars, na.action = na.exclude),
    bare = fit_glm_gpu(mpg ~ less(wt) + factor(am), cars, keep_data = FALSE),
    weightless = fit_glm_gpu_xy(cars["wt"], cars$mpg, weights = cars$am),
    modes = fit_glm_gpu(
      I(mpg + 1e3 * (wt > 3.3)) ~ 1,
      cars,
      "student",
      prior_intercept = prior_normal(0, 1e3)
    )
  )
  options <- list(chains = 2, iter_sampling = 20, seed = 1, device = "cpu")
  saved <- lapply(calls, function(call) {
    fit <- suppressWarnings(eval(as.call(c(as.list(call), options))))
    kept <- !is.null(fit$data)
    list(
      fit = fit,
      predicted = predict(fit, if (!kept) mtcars),
      longer = if (kept) suppressWarnings(extend_fit(fit, 3))$draws
    )
  })
  saveRDS(saved, path, compress = "xz")
}

# The calls are kept as code, and the checkpoints as bytes that stop short.
path <- fixture("checkpoint")
if (!file.exists(path)) {
  calls <- expression(
    fit_logit_gpu(mtcars["wt"], mtcars$am, algorithm = "nuts"),
    fit_glm_gpu(mpg ~ wt, mtcars, algorithm = "nuts"),
    fit_glm_gpu(carb ~ hp, mtcars, "poisson", algorithm = "independence"),
    fit_glm_gpu(mpg ~ wt + (wt | cyl) + (1 | gear), mtcars)
  )
  calls <- c(
    calls,
    bquote(fit_glm_gpu_xy(.(by_cylinders), family = "poisson"))
  )
  runs <- lapply(calls, function(call) {
    options <- list(
      chains = 2,
      iter_warmup = 20,
      iter_sampling = 20,
      max_treedepth = 2,
      device = "cpu",
      refresh = 0
    )
    call <- as.call(c(as.list(call), options, checkpoint = quote(file)))
    file <- tempfile()
    fit <- suppressWarnings(eval(as.call(c(
      as.list(call),
      seed = 1,
      checkpoint_every = 0
    ))))
    share <- if (fit$info$algorithm == "nuts") 0.8 else 1
    list(
      call = call,
      bytes = readBin(file, "raw", share * file.size(file)),
      draws = fit$draws
    )
  })
  saveRDS(runs, path, compress = "xz")
}

# Each type of term and each sampler: a fit, and a checkpoint that stops short.
path <- fixture("terms")
if (!file.exists(path)) {
  calls <- expression(
    zeros = fit_glm_gpu(list(carb - 1 ~ wt, hu ~ vs), mtcars, "hurdle_poisson"),
    censored = fit_glm_gpu(mpg | cens(vs) ~ wt, mtcars, "weibull"),
    cox = fit_glm_gpu(
      Surv(time, status) ~ karno + strata(trt),
      survival::veteran,
      "cox"
    ),
    blocks = fit_glm_gpu(
      carb ~ wt + (1 | cyl) + (1 | gear),
      mtcars,
      "poisson",
      algorithm = "gibbs"
    ),
    smooth = fit_glm_gpu(mpg ~ s(wt, bs = "cr", k = 5), mtcars),
    map = fit_glm_gpu(
      breaks ~ car(chain, gr = tension, type = "bym2"),
      warpbreaks,
      "poisson",
      data2 = list(chain = list(L = "M", M = c("L", "H"), H = "M"))
    )
  )
  options <- list(chains = 2, iter_sampling = 20, device = "cpu", refresh = 0)
  runs <- lapply(calls, function(call) {
    call <- as.call(c(as.list(call), options, checkpoint = quote(file)))
    file <- tempfile()
    whole <- as.call(c(as.list(call), seed = 1, checkpoint_every = 0))
    fit <- suppressWarnings(eval(whole))
    list(
      call = call,
      bytes = readBin(file, "raw", 0.9 * file.size(file)),
      fit = fit,
      log_lik = log_lik(fit, ndraws = 2)
    )
  })
  sets <- list(mtcars, transform(mtcars, wt = round(wt)))
  pooled <- suppressWarnings(do.call(
    fit_glm_gpu,
    c(list(mpg ~ wt, sets, seed = 1), options)
  ))
  imputed <- list(fit = pooled, predicted = predict(pooled))
  saveRDS(list(runs = runs, imputed = imputed), path, compress = "xz")
}
