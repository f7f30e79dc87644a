# Checks of single arguments. Each returns the value it was given.

is_number <- function(x) is.numeric(x) && length(x) == 1 && is.finite(x)

is_between <- function(x, min, max) is_number(x) && x >= min && x <= max

is_string <- function(x) {
  is.character(x) && length(x) == 1 && !is.na(x) && nzchar(x)
}

abort_argument <- function(name, allowed, x) {
  abort_input(
    "`{name}` must be {allowed}, not {value_text(x)}.",
    name = name,
    allowed = allowed,
    x = x
  )
}

check_whole <- function(x, name, min, max, null_ok = FALSE) {
  if (null_ok && is.null(x)) {
    return(NULL)
  }
  if (!is_number(x) || !all(x == round(x), x >= min, x <= max)) {
    allowed <- paste0(
      if (null_ok) "NULL or ",
      "a whole number from ",
      count_text(min),
      " to ",
      count_text(max)
    )
    abort_argument(name, allowed, x)
  }
  as.integer(x)
}

check_flag <- function(x, name) {
  if (!isTRUE(x) && !isFALSE(x)) {
    abort_argument(name, "TRUE or FALSE", x)
  }
  x
}

check_choice <- function(x, name, choices) {
  if (!is_string(x) || !x %in% choices) {
    abort_argument(name, paste("one of", value_text(choices)), x)
  }
  x
}

check_seed <- function(seed) {
  check_whole(seed, "seed", 0, .Machine$integer.max, null_ok = TRUE) %||%
    sample.int(.Machine$integer.max, 1)
}

# Of a file that will be written.
check_file_path <- function(path, name) {
  if (is.null(path)) {
    return(NULL)
  }
  if (!is_string(path)) {
    abort_argument(name, "NULL or a file's path", path)
  }
  target <- if (file.exists(path)) path else dirname(path)
  if (
    dir.exists(path) ||
      !dir.exists(dirname(path)) ||
      file.access(target, 2) != 0
  ) {
    abort_input(
      "`{name}` is {value_text(path)}, which cannot be written.",
      "Give a file in a folder that exists and that you may write to.",
      name = name,
      path = path
    )
  }
  path
}

check_probs <- function(probs) {
  if (!is.numeric(probs) || anyNA(probs) || any(probs < 0 | probs > 1)) {
    abort_argument("probs", "numbers from 0 to 1", probs)
  }
  probs
}

# The two quantiles that have this share between them.
central_probs <- function(share, name) {
  if (!is_number(share) || share <= 0 || share >= 1) {
    abort_argument(name, "a number between 0 and 1", share)
  }
  c((1 - share) / 2, 1 - (1 - share) / 2)
}

check_installed <- function(package, purpose) {
  if (!requireNamespace(package, quietly = TRUE)) {
    abort_input(
      "{purpose} needs the {package} package. Install it.",
      package = package,
      purpose = purpose
    )
  }
}

argument_names <- function(dots) names(dots) %||% character(length(dots))

# Takes a function's `...`, without evaluating it, and its real arguments.
check_dots_empty <- function(count, names, known) {
  if (count == 0) {
    return(invisible())
  }
  known <- setdiff(known, "...")
  unknown <- names[nzchar(names)]
  if (length(unknown) == 0) {
    abort_input("There are too many unnamed arguments. Give each its name.")
  }
  name <- unknown[[1]]
  nearest <- other_packages_names[name]
  if (!nearest %in% known) {
    edits <- utils::adist(name, known, ignore.case = TRUE, partial = TRUE)
    distance <- edits + utils::adist(name, known, ignore.case = TRUE) / 4
    close <- edits[[which.min(distance)]] <= nchar(name) / 3
    nearest <- if (close) known[[which.min(distance)]]
  }
  abort_input(
    if (is.null(nearest)) {
      "There is no argument `{name}`. The arguments are {toString(known)}."
    } else {
      "There is no argument `{name}`. Did you mean `{nearest}`?"
    },
    known = known,
    name = name,
    nearest = nearest
  )
}

# For arguments that a function has, but that play no part in this `result`.
refuse_unused <- function(given, result) {
  given <- names(Filter(Negate(is.null), given))
  if (length(given) > 0) {
    abort_input(
      "`{name}` plays no part in {result}. Leave it out.",
      name = given[[1]],
      result = result
    )
  }
}

# brms's and lme4's names for arguments that mean the same here.
argument_aliases <- c(
  re_formula = "re.form",
  allow.new.levels = "allow_new_levels"
)

# Renames those of `dots` that are another name for one of the `known`.
with_own_names <- function(dots, known) {
  aliases <- argument_aliases[argument_aliases %in% known]
  for (alias in intersect(names(dots), names(aliases))) {
    if (aliases[[alias]] %in% names(dots)) {
      abort_input(
        "`{alias}` is another name for `{name}`. Give only one of them.",
        alias = alias,
        name = aliases[[alias]]
      )
    }
    names(dots)[names(dots) == alias] <- aliases[[alias]]
  }
  dots
}

# Where the nearest argument in meaning is not the nearest in spelling.
other_packages_names <- c(
  iter = "iter_sampling",
  iters = "iter_sampling",
  iterations = "iter_sampling",
  draws = "iter_sampling",
  num_samples = "iter_sampling",
  warmup = "iter_warmup",
  num_warmup = "iter_warmup",
  cores = "threads",
  threads_per_chain = "threads",
  control = "adapt_delta",
  max_depth = "max_treedepth",
  data = "X",
  nsamples = "ndraws",
  whichel = "groups",
  parameters = "pars",
  prior_covariance = "prior_group"
)
