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

data_identity <- function(data, outcome, threads) {
  list(
    rows = length(data$response),
    predictors = paste0("#", cpp_hash_predictors(data, threads)),
    outcome = hash_of(data$response),
    weights = hash_of(data$weights, data$kept, outcome$frequencies),
    offset = hash_of(data$offset)
  )
}

# All that shapes the draws, by name. Another machine may round the default
# priors differently.
run_identity <- function(model, settings, earlier) {
  data <- model$data
  init <- settings$init
  identity <- c(
    model$shards$identity %||%
      data_identity(data, model$outcome, settings$threads),
    list(
      family = model$family$name,
      link = model$family$link,
      columns = length(data$centre),
      variables = length(all_variables(model)),
      priors = hash_of(signif(
        c(core_priors(model$prior_table), hyper_numbers(model)),
        10
      )),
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
    )]
  )
  vapply(
    identity,
    \(x) if (is.double(x)) sprintf("%.15g", x) else paste(x %||% "NULL"),
    ""
  )
}

identity_bytes <- function(identity) {
  charToRaw(paste0(names(identity), "\t", identity, "\n", collapse = ""))
}

read_identity <- function(bytes) {
  lines <- strsplit(rawToChar(bytes), "\n", fixed = TRUE)[[1]]
  stats::setNames(sub(".*\t", "", lines), sub("\t.*", "", lines))
}

# Gives the run its checkpoint, and what that holds.
attach_checkpoint <- function(run, identity) {
  path <- run$settings$checkpoint
  opened <- tryCatch(
    cpp_open_checkpoint(run$pointer, enc2native(path.expand(path))),
    "bayesgpu::FormatError" = \(e) refuse_checkpoint(path, conditionMessage(e))
  )
  if (identical(opened$kind, "full")) {
    run$trouble <- opened$why
    return()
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
  if (is.null(opened$identity)) {
    cpp_attach_checkpoint(run$pointer, identity_bytes(identity))
  } else {
    resume_checkpoint(run, identity, read_identity(opened$identity))
  }
}

resume_checkpoint <- function(run, identity, stored) {
  path <- run$settings$checkpoint
  if (!run$settings$seed_given) {
    identity["seed"] <- stored["seed"]
  }
  check_same_run(stored, identity, path)
  run$settings$seed <- as.integer(stored[["seed"]])
  if (!cpp_attach_checkpoint(run$pointer, NULL)) {
    warn(
      "checkpoint",
      "The checkpoint {value_text(path)} was damaged, so the run goes on from
       its last good state. The draws are not affected.",
      path = path
    )
  }
  standing <- cpp_run_standing(run$pointer)
  if (!is.null(standing)) {
    run$resumed_at <- standing$warmup + standing$slowest
    inform(
      "checkpoint",
      "Resuming from {value_text(path)}, where {count_text(done)} of
       {count_text(total)} iterations are done.",
      path = path,
      done = run$resumed_at,
      total = standing$warmup + run$settings$iter_sampling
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
