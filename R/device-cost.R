# Where `device = "auto"` expects a fit to end soonest. The choice changes the
# draws, so it comes from counted work and the machine's properties: never from
# a clock, a cache or `threads`. Times are in nanoseconds.

core_multiply_add <- 0.1

# A pass waits for memory, and for its slowest thread, before it has more.
max_useful_cores <- 16

# A driver's start and a kernel's build would take many times longer.
least_device_work <- 2.5e8

# What a later call on a device pays to upload its rows, and to be worth it.
device_overhead <- 1e7

# From here up, a linear model's sums over pairs of crossed levels take the CPU
# longer than a device takes to start a sweep's kernels.
least_crossed_pairs <- 5e4

# The `multiply_adds` of a whole run, the `cores` that can share them, and how
# long it waits for `round_trips` to a device. `row_cost` is the family's.
expected_work <- function(rows, entries, parameters, row_cost, run) {
  # As the CPU's back end cuts the rows into chunks.
  chunks <- min(rows / 1024, if (run$sparse) entries / parameters / 32)
  entries <- entries * if (run$sparse) 4 else 1
  if (run$independent) {
    points <- run$chains * run$draws * (2 + sqrt(parameters) / 10) + 1000
    return(list(
      multiply_adds = points * (entries + row_cost * rows),
      cores = max_useful_cores,
      round_trips = 0
    ))
  }
  passes <- run$draws * run$passes
  points <- passes * max(run$chains, 2)
  list(
    multiply_adds = points * (2 * entries + row_cost * rows),
    cores = max(chunks, 1),
    round_trips = passes * if (run$sparse) 4.5e4 else 3.5e4
  )
}

# `data` is what the sampler reads.
fit_work <- function(data, family, core, settings) {
  crossed <- Filter(\(pool) is.null(pool$parent), core$hierarchy$pools)
  levels <- sort(as.double(field_of(crossed, "levels")), decreasing = TRUE)
  many_pairs <- length(crossed) > 1 &&
    min(fitted_rows(data), levels[[1]] * levels[[2]]) >= least_crossed_pairs
  if (core$level_statistics && !many_pairs) {
    # The CPU will not read the rows again, and a device would.
    return(list(multiply_adds = 0, cores = 1, round_trips = 0))
  }
  pooled <- !is.null(core$hierarchy)
  predictors <- data$family$predictors
  joint <- isTRUE(core$tied_levels) && settings$algorithm != "nuts"
  flat <- !pooled && core$dense_curvature
  run <- list(
    sparse = !is.null(data$sparse),
    passes = if (joint) {
      3
    } else if (pooled) {
      20
    } else {
      8
    },
    independent = !settings$algorithm %in% c("nuts", "gibbs") && flat,
    chains = settings$chains,
    draws = as.double(settings$iter_sampling) + (settings$iter_warmup %||% 0)
  )
  expected_work(
    as.double(fitted_rows(data)),
    stored_entries(data) * predictors,
    length(core$variables),
    family$row_cost * predictors,
    run
  )
}

# Whether a device is the quicker place, if a multiply-add takes it this long.
# With the default, whether any device could be.
device_pays <- function(work, multiply_add = 0) {
  on_one_core <- work$multiply_adds * core_multiply_add
  cores <- min(usable_cores(), work$cores, max_useful_cores)
  waiting <- device_overhead + work$round_trips
  on_device <- waiting + work$multiply_adds * multiply_add
  on_one_core >= least_device_work && on_device < on_one_core / cores
}

multiply_add_time <- function(device, precision) {
  if (precision == "single") device$single_cost else device$double_cost
}

# The fewest rows of a default logistic regression with 20 predictors that
# `"auto"` gives to this device, or NA.
paying_rows <- function(device) {
  run <- list(sparse = FALSE, independent = TRUE, chains = 4, draws = 1000)
  cost <- multiply_add_time(device, first_precision(device, "auto"))
  pays <- function(rows) {
    row_cost <- family_table()$binomial$row_cost
    device_pays(expected_work(rows, 21 * rows, 22, row_cost, run), cost)
  }
  Find(pays, c(outer(10:99, 10^(2:6)))) %||% NA
}
