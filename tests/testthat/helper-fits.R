# A fit on the CPU, for tests of anything but the sampler itself.
quick_fit <- function(
  x,
  y,
  ...,
  iter_sampling = 30,
  seed = 1,
  device = "cpu",
  refresh = 0
) {
  suppressWarnings(
    fit_logit_gpu(
      x,
      y,
      ...,
      iter_sampling = iter_sampling,
      seed = seed,
      device = device,
      refresh = refresh
    ),
    classes = c("bayesgpu_rhat_warning", "bayesgpu_ess_warning")
  )
}

simulate_logit <- function(n = 200, k = 2, seed = 1) {
  withr::local_seed(seed)
  x <- matrix(rnorm(n * k), n)
  list(x = x, y = rbinom(n, 1, plogis(0.5 + x %*% rep_len(c(1, -0.5), k))))
}

expect_same_draws <- function(fit, clean) {
  testthat::expect_identical(unname(fit$draws), unname(clean$draws))
}

expect_input_error <- function(code, text) {
  testthat::expect_error(
    code,
    text,
    fixed = TRUE,
    class = "bayesgpu_input_error"
  )
}

skip_without_opencl <- function() {
  testthat::skip_on_cran()
  testthat::skip_if(Sys.getenv("BAYESGPU_QUICK") == "true", "a quick run")
  testthat::skip_if(nrow(gpu_devices()) == 0, "no OpenCL device")
}

best_device <- function() {
  devices <- opencl_state()$devices
  devices[devices$rank == 1, ]
}

back_ends <- list(
  native = list(device = "cpu", precision = "double"),
  "OpenCL, double" = list(device = "opencl", precision = "double"),
  "OpenCL, single" = list(device = "opencl", precision = "single")
)

# Runs `code(back_end)` as a test for each.
test_back_ends <- function(description, code, which = names(back_ends)) {
  for (name in which) {
    testthat::test_that(sprintf("%s (%s)", description, name), {
      back_end <- back_ends[[name]]
      if (back_end$device == "opencl") {
        skip_without_opencl()
        testthat::skip_if(
          back_end$precision == "double" &&
            best_device()$double_precision == "none",
          "the device has no doubles"
        )
      }
      code(back_end)
    })
  }
}

# Enough draws for an effective sample size near 10,000, under fixed priors.
long_fit <- function(
  x,
  y,
  back_end,
  ...,
  prior = prior_normal(0, 1),
  prior_intercept = prior_normal(0, 1),
  iter_sampling = 2500,
  algorithm = "nuts"
) {
  fit <- fit_logit_gpu(
    x,
    y,
    ...,
    prior = prior,
    prior_intercept = prior_intercept,
    iter_sampling = iter_sampling,
    algorithm = algorithm,
    seed = 1,
    refresh = 0,
    device = back_end$device,
    precision = back_end$precision
  )
  testthat::expect_identical(fit_info(fit)$precision, back_end$precision)
  fit
}

# Runs `code` in a new R process with these environment variables.
in_new_process <- function(code, args = list(), env = character()) {
  callr::r(code, args, env = c(callr::rcmd_safe_env(), env), timeout = 240)
}

# The same, with these helpers and the package's own functions at hand.
with_helpers <- function(code, ..., env = character()) {
  environment(code) <- globalenv()
  in_new_process(
    function(code, arguments, helpers) {
      scope <- new.env(parent = asNamespace("bayesgpu"))
      for (helper in helpers) {
        sys.source(helper, scope)
      }
      do.call(`environment<-`(code, scope), arguments)
    },
    list(code, list(...), Sys.glob(testthat::test_path("helper-*.R"))),
    env
  )
}

# Replaces one of the package's own objects until the test ends.
local_replacement <- function(name, value, frame = parent.frame()) {
  original <- utils::getFromNamespace(name, "bayesgpu")
  replace <- function(x) {
    namespace <- asNamespace("bayesgpu")
    unlockBinding(name, namespace)
    assign(name, x, namespace)
    lockBinding(name, namespace)
  }
  replace(value)
  withr::defer(replace(original), frame)
}

# Sets a field of the package's record of this process until the test ends.
local_state <- function(name, value, frame = parent.frame()) {
  original <- the[[name]]
  assign(name, value, the)
  withr::defer(assign(name, original, the), frame)
}

# Until the test ends, fits of other data or priors share their random numbers,
# so that their draws can be compared one by one.
local_shared_key <- function(frame = parent.frame()) {
  local_replacement("random_key", \(model, settings, hash) settings$seed, frame)
}

# As after `saveRDS()` and `readRDS()`.
reopened <- function(fit) unserialize(serialize(fit, NULL))

# Under normal(0, 1) priors, for answers that are worked out by hand.
unit_fit <- function(...) {
  quick_fit(..., prior = prior_normal(), prior_intercept = prior_normal())
}

quick_update <- function(...) {
  suppressWarnings(
    eval.parent(`[[<-`(sys.call(), 1, quote(update))),
    classes = paste0("bayesgpu_", c("rhat", "ess", "ebfmi"), "_warning")
  )
}
