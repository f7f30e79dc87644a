# What this machine can give, and requests that go past it.

max_chains <- 1024

# As `kMaxIterations` in src/sampler/settings.h.
max_iterations <- 1e9

# Of all chains together, after thinning.
max_draws <- 1e9

# A work-group of the fused kernel holds a whole row of a dense X.
max_predictors <- 10000
max_sparse_predictors <- 1e6

# As `kMaxWidth` in src/model/hierarchy.h.
max_group_width <- 20
max_effects <- 1e7

# As `kMaxLevels` in src/likelihood/data.h.
max_levels <- 100

# The numbers in a file of the control group that a container runs in.
cgroup_limit <- function(name) {
  path <- file.path("/sys/fs/cgroup", name)
  if (file.access(path, 4) != 0) {
    return(NULL)
  }
  words <- scan(path, "", quiet = TRUE)
  if (all(grepl("^[0-9]+$", words))) as.numeric(words)
}

under_r_cmd_check <- function() nzchar(Sys.getenv("_R_CHECK_PACKAGE_NAME_"))

# Also the default of `threads`.
usable_cores <- function() {
  quota <- cgroup_limit("cpu.max")
  as.integer(min(
    cpp_machine()$cores,
    ceiling(quota[1] / quota[2]),
    if (under_r_cmd_check()) 2
  ))
}

machine_memory <- function() {
  min(
    cpp_machine()$memory,
    cgroup_limit("memory.max"),
    cgroup_limit("memory/memory.limit_in_bytes")
  )
}

check_memory <- function(bytes, what, remedy) {
  if (bytes > machine_memory()) {
    abort(
      "memory",
      "{what} would need {bytes_text(bytes)} of memory, and this machine has
       {bytes_text(machine_memory())}.",
      "{remedy}",
      what = what,
      bytes = bytes,
      remedy = remedy
    )
  }
}

check_row_count <- function(count) {
  if (count == 0) {
    abort_input("`X` has no rows.")
  }
  if (count > .Machine$integer.max) {
    abort_input(
      "`X` has {count_text(count)} rows, and the limit is {count_text(limit)}.",
      "`sharded_data()` takes more.",
      count = count,
      limit = .Machine$integer.max
    )
  }
}

check_predictor_count <- function(count, sparse) {
  limit <- if (sparse) max_sparse_predictors else max_predictors
  if (count > limit) {
    abort_input(
      "`X` has {count_text(count)} columns, and the limit is
       {count_text(limit)}.",
      "Check that its rows are the observations. A sparse matrix may have
       {count_text(max_sparse_predictors)}.",
      count = count,
      limit = limit
    )
  }
}

check_group_width <- function(width, name) {
  if (width > max_group_width) {
    abort_input(
      "`{name}` would give each level {count_text(width)} effects, and the limit
       is {max_group_width}.",
      "For a factor with many levels, use a term such as `(1 | g:f)`.",
      name = name,
      width = width
    )
  }
}

check_effect_count <- function(count) {
  if (count > max_effects) {
    abort_input(
      "The model has {count_text(count)} group effects, and the limit is
       {count_text(max_effects)}.",
      count = count
    )
  }
}

# Of sparse columns and group effects, which are counted in 32 bits.
check_entry_count <- function(count) {
  if (count > .Machine$integer.max) {
    abort_input(
      "The rows have {count_text(count)} sparse entries and group effects, and
       the limit is {count_text(.Machine$integer.max)}.",
      count = count
    )
  }
}

# `widths` holds the number of columns of each term, by name.
check_model_matrix_size <- function(rows, widths, sparse) {
  limit <- if (sparse) max_sparse_predictors else max_predictors
  if (sum(widths) > limit) {
    abort_input(
      "The model matrix would have {count_text(sum(widths))} columns, and the
       limit is {count_text(limit)}. `{names(which.max(widths))}` makes
       {count_text(max(widths))} of them.",
      "Leave it out if it is an identifier. With `sparse = TRUE` the limit is
       {count_text(max_sparse_predictors)}.",
      widths = widths,
      limit = limit
    )
  }
  if (!sparse) {
    bytes <- 8 * rows * sum(widths)
    check_memory(bytes, "The model matrix", "Use `sparse = TRUE`.")
  }
}

# Beside the draws, each thread holds about ten copies of one variable's while
# it computes R-hat and ESS. A chain of NUTS holds some vectors for each level
# of its tree, and its saved states.
check_draws_memory <- function(settings, parameters, effects) {
  draws <- kept_draws(settings) * settings$chains
  share <- settings$level_share
  variables <- parameters + 1
  working <- settings$chains * variables * (50 + 6 * settings$max_treedepth)
  stored <- variables - effects * (1 - share[[1]] / share[[2]])
  scratch <- 10 * min(settings$threads, variables)
  check_memory(
    8 * (draws * (stored + 6 + scratch) + working),
    paste(count_text(draws), "draws of", count_text(variables), "variables"),
    paste0(
      "Lower `iter_sampling` or `chains`, or keep fewer draws with `thin`",
      if (effects > 0) " or `level_draws`",
      "."
    )
  )
}

# The user's X, as R holds it.
held_bytes <- function(data) {
  8 * sum(lengths(data$blocks)) + 24 * length(data$sparse$values)
}

# The user's X and the native back end's packed copy of these `rows`.
check_native_memory <- function(data, rows) {
  dense <- rows *
    (3 +
      if (is.null(data$sparse)) {
        length(data$centre)
      } else {
        1.5 * data$sparse$first
      })
  check_memory(
    held_bytes(data) + 8 * dense + 12 * length(data$sparse$values),
    "Fitting this `X` on the CPU",
    paste(
      "Use a GPU, which keeps the working copy in its own memory, or small",
      "shards, with `sharded_data()`."
    )
  )
}
