# A run's checkpoint: whose it is, and what to say of it. The core reads and
# writes the file, whose format is in docs/formats.md.

check_checkpoint <- function(arguments) {
  path <- check_file_path(arguments[["checkpoint"]], "checkpoint")
  every <- arguments$checkpoint_every %||% 10
  if (!identical(every, Inf) && !is_between(every, 0, Inf)) {
    abort_argument("checkpoint_every", "seconds, from 0 up", every)
  }
  place <- \(x) file.path(normalizePath(dirname(x)), basename(x))
  if (is_string(arguments$trace) && !is.null(path)) {
    if (place(path) == place(arguments$trace)) {
      abort_input("`checkpoint` and `trace` must be different files.")
    }
  }
  list(checkpoint = path, checkpoint_every = every)
}

hash_of <- function(...) paste0("#", cpp_hash_numbers(as.double(c(...))))

data_identity <- function(data, threads) {
  list(
    rows = length(data$response),
    predictors = paste0("#", cpp_hash_predictors(data, threads)),
    outcome = hash_of(data$response, unlist(data$fields)),
    weights = hash_of(data$weights, data$kept, data$frequencies),
    offset = hash_of(data$offset)
  )
}

# All that the call decides of the draws, by name.
run_identity <- function(model, settings, earlier) {
  data <- model$data
  init <- settings$init
  identity <- c(
    model$shards$identity %||% data_identity(data, settings$threads),
    list(
      family = model$family$name,
      link = model$family$link,
      columns = length(data$centre),
      variables = length(all_variables(model)),
      priors = hash_of(signif(given_prior_numbers(model), 10)),
      init = if (init$drawn) {
        "a function"
      } else {
        hash_of(init$radius, init$values)
      },
      extends = hash_of(earlier$draws)
    ),
    settings[c(
      "center",
      "prior_only",
      "chains",
      "iter_warmup",
      "iter_sampling",
      "thin",
      "seed",
      "adapt_delta",
      "max_treedepth",
      "algorithm"
    )],
    level_draws = settings$level_draws,
    formulas = if (!is.null(data$family$composition)) {
      hash_of(unlist(data$family$composition), data$owners)
    }
  )
  vapply(
    identity,
    \(x) if (is.double(x)) sprintf("%.15g", x) else paste(x %||% "NULL"),
    ""
  )
}

# Locks the file. Returns it with its `format` and the `start` of its run, if it
# has one; or the `trouble` that keeps it from being made.
open_checkpoint <- function(path) {
  if (is.null(path)) {
    return(NULL)
  }
  opened <- tryCatch(
    cpp_open_checkpoint(enc2native(path.expand(path))),
    "bayesgpu::FormatError" = \(e) refuse_checkpoint(path, conditionMessage(e))
  )
  if (identical(opened$kind, "full")) {
    return(list(trouble = opened$why))
  }
  if (!is.null(opened$kind)) {
    refuse_checkpoint(
      path,
      switch(
        opened$kind,
        busy = "another fit is using it",
        special = "it is not an ordinary file",
        opened$why
      )
    )
  }
  if (!is.null(opened$first)) {
    opened$start <- read_start(opened, path)
  }
  opened
}

read_start <- function(opened, path) {
  # No checksum covers the format's number.
  is_serialised <- identical(opened$first[1:2], charToRaw("X\n"))
  if (is_serialised != (opened$format > 1)) {
    close_checkpoint(opened)
    refuse_checkpoint(path, "it is damaged from the start")
  }
  (if (is_serialised) unserialize else migrate_start_1)(opened$first)
}

close_checkpoint <- function(opened) {
  if (!is.null(opened$file)) cpp_close_checkpoint(opened$file)
}

# What a checkpoint's run began with; see `starting_point()`. NULL if there is
# none, or if it is clearly of another model and will be refused.
stored_start <- function(opened, model, roles) {
  start <- opened$start
  if (is.null(start)) {
    return(NULL)
  }
  if (opened$format == 1) {
    start$defaults <- default_priors_1(model, roles)
  } else if (
    !identical(start$layout, prior_layout(model)) ||
      !setequal(names(start$defaults), roles)
  ) {
    return(NULL)
  }
  start[names(start) %in% c("defaults", "key", "mode_jumps", "level_share")]
}

# The sizes that stored priors must suit.
prior_layout <- function(model) {
  list(
    roles = unclass(rle(prior_parameters(model)$role)),
    effects = lapply(model$groupings, \(one) lengths(correlated_effects(one)))
  )
}

# Gives the run its checkpoint, and what that holds.
attach_checkpoint <- function(run, model, identity) {
  opened <- run$settings$opened
  if (is.null(opened$file)) {
    run$trouble <- opened$trouble
  } else if (is.null(opened$start)) {
    start <- list(
      identity = identity,
      layout = prior_layout(model),
      defaults = Filter(is_default, model$priors),
      key = run$settings$key,
      mode_jumps = run$settings$mode_jumps
    )
    first <- serialize(start, NULL, version = 3)
    cpp_attach_checkpoint(run$pointer, opened$file, first)
  } else {
    resume_checkpoint(run, identity, opened$start$identity)
    warn_priors_1(model, run$settings$checkpoint)
  }
}

resume_checkpoint <- function(run, identity, stored) {
  path <- run$settings$checkpoint
  if (!run$settings$seed_given) {
    identity["seed"] <- stored["seed"]
  }
  check_same_run(stored, identity, path)
  run$settings$seed <- as.integer(stored[["seed"]])
  if (!cpp_attach_checkpoint(run$pointer, run$settings$opened$file, NULL)) {
    warn(
      "checkpoint",
      "The checkpoint {value_text(path)} was damaged, so the run goes on from
       its last good state. The draws are not affected.",
      path = path
    )
  }
  progress <- cpp_run_progress(run$pointer)
  if (!is.null(progress)) {
    run$resumed_at <- progress$warmup + progress$slowest
    inform(
      "checkpoint",
      "Resuming from {value_text(path)}, where {count_text(done)} of
       {count_text(total)} iterations are done.",
      path = path,
      done = run$resumed_at,
      total = progress$warmup + run$settings$iter_sampling
    )
  }
}

check_same_run <- function(stored, identity, path) {
  names <- union(names(identity), names(stored))
  there <- stored[names]
  here <- identity[names]
  differs <- is.na(there) | is.na(here) | there != here
  if (!any(differs)) {
    return()
  }
  names[names == "extends"] <- "the fit that it extends"
  names[names == "weights"] <- "weights, trials or se"
  shown <- ifelse(
    grepl("#", paste(there, here), fixed = TRUE),
    names,
    sprintf("%s (%s there, %s here)", names, there, here)
  )
  refuse_checkpoint(
    path,
    paste("it is of another run, which differs in", toString(shown[differs])),
    if (identical(names[differs], "iter_sampling")) {
      "For more draws, repeat the first call and use `extend_fit()`."
    }
  )
}

refuse_checkpoint <- function(path, why, advice = NULL) {
  abort(
    "checkpoint",
    "{value_text(path)} cannot be this fit's checkpoint: {why}.",
    "It was left as it is. Give another path.",
    advice,
    path = path,
    why = why
  )
}

# R holds a warning back until the end, so a message tells of this at once.
note_failed_save <- function(run) {
  if (is.null(run$trouble) && nzchar(why <- cpp_run_trouble(run$pointer))) {
    run$trouble <- why
    inform(
      "checkpoint",
      "The checkpoint cannot be saved: {why}. The run goes on.",
      why = why
    )
  }
}

warn_about_checkpoint <- function(run, dropped_draws) {
  why <- run$trouble %||% cpp_run_trouble(run$pointer)
  if (nzchar(why)) {
    warn(
      "checkpoint",
      "The checkpoint {value_text(path)} could not always be saved: {why}.",
      "The fit is whole. Save it with `saveRDS()` where there is room.",
      path = run$settings$checkpoint,
      why = why
    )
  }
  if (dropped_draws) {
    warn(
      "device",
      "The last stored draws came from a device whose numbers were wrong or too
       coarse, so they were drawn again."
    )
  }
}
