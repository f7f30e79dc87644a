# sharded_data() and kfold() on workers.

cluster <- local_cluster(2, environment())
logit <- simulate_logit(300, 3)
parts <- list(X = logit$x, y = logit$y)
thirds <- rep(1:3, c(40, 160, 100))

fit_on <- function(cluster, ...) {
  quick_xy(as_shards(parts, thirds, cluster), family = "binomial", ...)
}

test_that("the posterior is the same however the rows are dealt", {
  withr::local_seed(1)
  whole <- quick_shards(logit$x, logit$y, "binomial")
  for (trial in 1:5) {
    fit <- quick_shards(random_shards(parts, cluster), family = "binomial")
    expect_same_posterior(fit, whole)
  }
  alone <- as_shards(parts, rep(1, 300), cluster)
  expect_same_posterior(quick_shards(alone, family = "binomial"), whole)
  expect_output(print(alone), "1 shard of data, on 2 workers")
})

test_that("a linear model's statistics are gathered from the workers", {
  y <- logit$x[, 1] + logit$y
  for (shard in list(thirds, rep(1, 300))) {
    fit <- quick_shards(as_shards(list(X = logit$x, y = y), shard, cluster))
    expect_same_posterior(fit, quick_shards(logit$x, y))
  }
})

test_that("each shard is loaded once, and little travels, in few trips", {
  folder <- withr::local_tempdir()
  load <- portable_function(folder = folder, function(shard) {
    cat(Sys.getpid(), "\n", file = file.path(folder, shard), append = TRUE)
    set.seed(shard)
    x <- matrix(rnorm(2e4 * 5), ncol = 5)
    list(x, rbinom(2e4, 1, plogis(3 * x[, 1] - 2 * x[, 2] + 1)))
  })
  largest <- 0
  real <- check_reply
  local_replacement("check_reply", function(reply, token) {
    largest <<- max(largest, length(serialize(reply, NULL)))
    real(reply, token)
  })
  fit <- quick_xy(sharded_data(1:4, load, cluster), family = "binomial")
  loaders <- sapply(file.path(folder, 1:4), scan, quiet = TRUE)
  expect_equal(
    unname(loaders),
    rep(unlist(on_workers(cluster, \() Sys.getpid())), 2)
  )
  info <- fit_info(fit)
  expect_identical(info$split$worker, 1:2)
  expect_identical(info$split$rows, c(4e4, 4e4))
  expect_identical(info$rows_per_step, 8e4)
  expect_lte(info$round_trips, 30)
  expect_lt(largest, 1e4)
  expect_output(print(fit), "40,000 rows on the CPU of worker 2")
  expect_identical(
    on_workers(cluster, \() names(the$worker)),
    list("number", "number")
  )
})

test_that("NUTS says what it will cost, and finds an exact posterior", {
  rows <- list(X = -3:3, y = c(0, 0, 0, 1, 1, 1, 1))
  said <- capture_messages(
    fit <- fit_logit_gpu(
      as_shards(rows, c(1, 1, 2, 2, 2, 3, 3), cluster),
      prior = prior_normal(0, 1),
      prior_intercept = prior_normal(0, 1),
      algorithm = "nuts",
      iter_sampling = 500,
      device = "cpu",
      seed = 1
    )
  )
  expect_match(
    said,
    "round trip.*about [0-9,]+ of them, or \\d+ s",
    all = FALSE
  )
  expect_posterior(fit, c(0.2836, 1.3435), c(0.7547, 0.6310))
})

test_that("a link's boundary, and a start inside, are found across workers", {
  withr::local_seed(2)
  local_without_medians()
  x <- runif(200)
  rows <- list(X = x, y = rpois(200, 8 * pmax(x - 0.2, 0)), offset = -2 * x)
  fit <- function(...) {
    suppressWarnings(quick_xy(
      ...,
      family = "poisson",
      link = "identity",
      chains = 1,
      iter_warmup = 3,
      iter_sampling = 3
    ))
  }
  for (intercept in c(TRUE, FALSE)) {
    sharded <- fit(
      as_shards(rows, 1 + (x > 0.1), cluster),
      intercept = intercept
    )
    whole <- fit(x, rows$y, offset = rows$offset, intercept = intercept)
    expect_equal(sharded$modes, whole$modes, tolerance = 1e-6)
    expect_equal(c(sharded$draws), c(whole$draws), tolerance = 1e-4)
  }
})

test_that("a horseshoe has the whole data's scale and posterior", {
  fit <- function(...) {
    suppressWarnings(quick_xy(
      ...,
      family = "binomial",
      prior = prior_horseshoe(1),
      iter_warmup = 100
    ))
  }
  sharded <- fit(as_shards(parts, thirds, cluster), iter_sampling = 150)
  whole <- fit(logit$x, logit$y, iter_sampling = 2000)
  expect_equal(sharded$model$priors, whole$model$priors)
  exact <- summary(whole)[1:4, ]
  expect_posterior(sharded, exact$mean, exact$sd, min(exact$ess_bulk))
})

test_that("errors and warnings come back, and the cluster stays usable", {
  load <- portable_function(function(shard) {
    if (shard == 2) {
      warning("odd")
    } else if (shard == 3) {
      no_such_global
    }
    list(c(1, 2), 0:1)
  })
  expect_warning(
    expect_error(
      quick_xy(sharded_data(1:3, load, cluster)),
      "In shard 3: `load` failed.*no_such_global.*clusterExport",
      class = "bayesgpu_input_error"
    ),
    "In shard 2: odd"
  )
  local_replacement("own_version", \() "0.0.1")
  expect_error(
    fit_on(cluster),
    "it has version",
    class = "bayesgpu_cluster_error"
  )
  expect_identical(parallel::clusterEvalQ(cluster, 7), list(7, 7))
})

test_that("workers use their own devices, and leave one that fails", {
  skip_without_opencl()
  whole <- quick_shards(logit$x, logit$y, "binomial")
  on_device <- function(...) {
    fit_on(cluster, device = "opencl", algorithm = "independence", ...)
  }
  before_question(cluster[2], 5, function() {
    stop(errorCondition("lost", class = "bayesgpu::DriverError"))
  })
  expect_warning(fit <- on_device(), "went on in a new context: lost")
  expect_identical(fit_info(fit)$split$backend, c("opencl", "opencl"))
  expect_same_posterior(fit, whole)
  expect_identical(fit_placement(fit), list(device = device_kind(fit)))

  intercept_questions(cluster[1], function(question, asked) {
    question$points <- question$points + 0.1 * (question$kind == "loaded")
    question
  })
  withr::defer(intercept_questions(cluster, \(question, asked) question))
  expect_error(on_device(), "A worker's device could not do the work")
})

test_that("workers rest as asked, and refuse shards past their memory", {
  expect_gt(fit_info(fit_on(cluster, max_load = 0.5))$seconds_paused, 0)
  set_memory <- function(bytes) {
    on_workers(
      cluster,
      \(f) utils::assignInNamespace("machine_memory", f, "bayesgpu"),
      portable_function(\() bytes, bytes = bytes)
    )
  }
  withr::defer(set_memory(Inf))
  set_memory(8 * 4 * 100)
  expect_error(
    fit_on(cluster),
    "One worker's shards",
    class = "bayesgpu_memory_error"
  )
})

test_that("an order that reaches one worker twice is sent again", {
  whole <- fit_on(cluster, algorithm = "independence")
  real <- collect_replies
  # As mirai may: the first two sends of each order go to the second worker.
  local_replacement("collect_replies", function(workers, token, send) {
    sends <- 0
    real(workers, token, function(token, numbers) {
      astray <- (sends <<- sends + 1) <= 2
      workers$cluster <- if (astray) cluster[2] else cluster
      send(token, numbers)
    })
  })
  expect_same_draws(fit_on(cluster, algorithm = "independence"), whole)
})

test_that("workers on one machine take its best cards in turn", {
  card <- \(id, name) data.frame(id = id, name = name, memory = 12)
  sets <- list(card(1, "big"), card(2, "big"), card(3, "small"))
  first <- \(number, count) {
    for_local_rank(sets, list(number = number, count = count))[[1]]
  }
  expect_identical(first(2, 2), card(2, "big"))
  expect_identical(
    first(3, 3)[c("id", "memory")],
    data.frame(id = 1, memory = 6)
  )
})

test_that("an interrupt waits for the workers, so that they stay in step", {
  skip_on_os("windows")
  press <- function(master) {
    tools::pskill(master, tools::SIGINT)
    Sys.sleep(0.5)
  }
  before_question(cluster[1], 3, press, Sys.getpid())
  expect_message(
    outcome <- tryCatch(fit_on(cluster), interrupt = \(e) "stopped"),
    "Stopping when the workers answer"
  )
  expect_identical(outcome, "stopped")
  expect_identical(parallel::clusterEvalQ(cluster, 7), list(7, 7))
})

test_that("kfold() gives the same on a cluster", {
  skip_if_not_installed("loo")
  fit <- fit_glm_gpu(
    breaks ~ wool + tension,
    warpbreaks,
    seed = 1,
    device = "cpu"
  )
  folds <- rep_len(c(3, 1, 2), 54)
  expect_identical(
    loo::kfold(fit, folds = folds, cluster = cluster),
    loo::kfold(fit, folds = folds)
  )
  expect_input_error(loo::kfold(fit, cluster = 2), "`cluster`")
})

test_that("a worker that dies is an error, and a new cluster resumes", {
  path <- withr::local_tempfile()
  fit <- function(cluster, ...) {
    fit_on(cluster, algorithm = "nuts", iter_warmup = 20, chains = 2, ...)
  }
  whole <- fit(cluster)
  doomed <- local_cluster(2)
  before_question(doomed[1], fit_info(whole)$round_trips - 40, \() quit("no"))
  expect_error(
    fit(doomed, checkpoint = path),
    "A worker of the cluster has died.*new cluster",
    class = "bayesgpu_cluster_error"
  )
  expect_error(fit(doomed[2]), "still holds answers")
  resumed <- fit(cluster, checkpoint = path)
  expect_gt(fit_info(resumed)$resumed_at, 20)
  expect_same_draws(resumed, whole)
})
