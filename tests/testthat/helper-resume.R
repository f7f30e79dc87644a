# Runs that stop and go on. bench/survival.R uses these too.

# Between them, these have every kind of state that a run can store. Each is a
# function of the other arguments.
resumable_fits <- function() {
  withr::local_seed(1)
  rows <- data.frame(a = rnorm(300), b = runif(300))
  rows$event <- rbinom(300, 1, plogis(rows$a))
  rows$risk <- rbinom(300, 1, exp(-2 * rows$b))
  rows$size <- rows$a + rt(300, 4)
  rows$grade <- cut(rows$size, c(-Inf, -1, 0, 1, Inf), ordered_result = TRUE)
  rows$g <- rep(1:20, each = 15)
  rows$h <- rows$g %/% 5
  rows$pair <- rep_len(1:150, 300)
  many <- data.frame(a = rnorm(40000))
  many$event <- rbinom(40000, 1, plogis(many$a))
  wide <- Matrix::rsparsematrix(300, 1100, 0.01)

  case <- function(f, ...) {
    fixed <- list(...)
    function(..., seed = 1, refresh = 0) {
      suppressWarnings(
        do.call(f, c(fixed, list(..., seed = seed, refresh = refresh))),
        classes = paste0(
          "bayesgpu_",
          c("rhat", "ess", "divergence", "ebfmi", "treedepth"),
          "_warning"
        )
      )
    }
  }
  glm <- \(...) case(bayesgpu::fit_glm_gpu, ...)
  list(
    nuts = glm(event ~ a + b, rows, "binomial", algorithm = "nuts"),
    independence = glm(
      event ~ a + b,
      rows,
      "binomial",
      algorithm = "independence"
    ),
    subsampled = glm(event ~ a, many, "binomial"),
    gaussian = glm(size ~ a + b, rows, algorithm = "nuts"),
    student = glm(size ~ a, rows, "student"),
    ordinal = glm(grade ~ a, rows, "cumulative"),
    boundary = glm(risk ~ b, rows, stats::binomial("log")),
    groups = glm(size ~ (a | h / g) + (1 | event), rows, algorithm = "nuts"),
    nests = glm(size ~ a + (a | h / g) + (1 | pair), rows, algorithm = "gibbs"),
    blocks = glm(grade ~ (a | h / g), rows, "cumulative", algorithm = "gibbs"),
    horseshoe = glm(
      event ~ a + b + size,
      rows,
      "binomial",
      prior = bayesgpu::prior_horseshoe(1)
    ),
    smooth = glm(size ~ s(a, k = 5) + (1 | h), rows),
    map = glm(
      event ~ s(a, k = 4) + car(ring, gr = g, type = "bym2"),
      rows,
      "binomial",
      data2 = list(ring = lapply(0:19, \(i) (i + c(1, 19)) %% 20 + 1))
    ),
    censored = glm(list(size | cens(event) ~ a, sigma ~ b), rows),
    cox = glm(b | cens(event) ~ a + strata(risk) + (1 | h), rows, "cox"),
    wide = case(bayesgpu::fit_logit_gpu, wide, rows$event)
  )
}

cut_file <- function(path, length) writeBin(readBin(path, "raw", length), path)

# Runs `fit(...)` in a forked process. It is killed `seconds` after `begun()`
# turns TRUE, unless it has ended. Returns the fit, or NULL.
fit_in_fork <- function(fit, ..., seconds = 200, begun = \() TRUE) {
  job <- parallel::mcparallel(fit(...))
  deadline <- Sys.time() + 60
  while (!begun() && Sys.time() < deadline) {
    Sys.sleep(0.001)
  }
  result <- parallel::mccollect(job, wait = FALSE, timeout = seconds)
  if (is.null(result)) {
    tools::pskill(job$pid, tools::SIGKILL)
    suppressWarnings(parallel::mccollect(job))
  }
  if (inherits(result[[1]], "try-error")) {
    stop(result[[1]])
  }
  result[[1]]
}

# Kills `count` runs at random moments, and resumes each. This process must not
# have used OpenCL. Returns a row for each run: the share that was `done` when
# it resumed, and whether it ended the `same` as one that nothing stopped.
kill_and_resume <- function(fit, count, ...) {
  path <- withr::local_tempfile()
  saving <- function(...) {
    fit_in_fork(fit, ..., checkpoint = path, checkpoint_every = 0.005)
  }
  whole <- fit_in_fork(fit, ...)
  info <- bayesgpu::fit_info(saving(...))
  busy <- sum(info$seconds[c("mode", "warmup", "sampling")])
  results <- c("draws", "sampler_diagnostics")
  rows <- NULL
  while (NROW(rows) < count) {
    unlink(path)
    # Most kills are timed from the first state, as a device is slow to start.
    least <- if (stats::runif(1) < 0.9) 1000 else 0
    ended <- saving(..., seconds = stats::runif(1, 0, busy), begun = \() {
      isTRUE(file.size(path) > least)
    })
    if (!is.null(ended)) {
      busy <- 0.9 * busy
      next
    }
    resumed <- saving(...)
    rows <- rbind(
      rows,
      data.frame(
        done = resumed$info$resumed_at /
          (info$iter_warmup + info$iter_sampling),
        same = identical(resumed[results], whole[results])
      )
    )
  }
  rows
}

# What `fit(checkpoint =)` makes of a file of these bytes: "same" as the `whole`
# fit, "wrong", "refused", or "spoilt" if it refused and changed the file too.
fit_from_bytes <- function(fit, bytes, whole) {
  path <- withr::local_tempfile()
  writeBin(bytes, path)
  tryCatch(
    {
      again <- suppressWarnings(
        fit(checkpoint = path),
        classes = "bayesgpu_checkpoint_warning"
      )
      if (identical(again$draws, whole$draws)) "same" else "wrong"
    },
    bayesgpu_checkpoint_error = function(e) {
      kept <- identical(readBin(path, "raw", length(bytes) + 1), bytes)
      if (kept) "refused" else "spoilt"
    }
  )
}

change_bytes <- function(bytes, count) {
  at <- sample(length(bytes), count)
  replace(bytes, at, xor(bytes[at], as.raw(sample(255, count, TRUE))))
}
