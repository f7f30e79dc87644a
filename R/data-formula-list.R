# The `formula` argument: one formula, or one for each of several parameters.

# Returns `mu`, the formula whose left side is the outcome alone; the outcome's
# `additions`; the right sides of the other parameters, as `dpars`; any `family`
# of a `brms::bf()`; and what `update()` has `kept`.
read_formulas <- function(given, frame) {
  formulas <- if (is.list(given)) formula_list(given) else list(given)
  formulas <- lapply(formulas, as_formula, frame)
  mu <- check_formula(formulas[1][[1]])
  dpars <- do.call(
    c,
    unname(Map(
      dpar_formula,
      formulas[-1],
      argument_names(formulas)[-1]
    ))
  )
  outcome <- split_additions(mu[[2]])
  mu[[2]] <- with_survival(outcome$outcome, environment(mu))
  for (side in c(list(mu[[3]]), dpars)) {
    refuse_foreign_terms(side, environment(mu))
  }
  list(
    mu = `attr<-`(mu, "kept", NULL),
    additions = outcome$additions,
    dpars = dpars,
    family = if (inherits(given, "brmsformula")) given$family,
    kept = attr(given, "kept")
  )
}

as_formula <- function(formula, frame) {
  if (is_string(formula)) {
    return(attempt(stats::as.formula(formula, frame)) %||% formula)
  }
  if (inherits(formula, "terms")) stats::formula(formula) else formula
}

check_formula <- function(formula) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    abort_input(
      "`formula` must be a formula with an outcome, such as `y ~ x`, or a list
       that starts with one.",
      "For a matrix of predictors, use `fit_glm_gpu_xy()`."
    )
  }
  formula
}

formula_list <- function(given) {
  if (inherits(given, "mvbrmsformula")) {
    abort_input("`formula` has several outcomes, and bayesgpu takes one.")
  }
  if (!inherits(given, "brmsformula")) {
    return(if (is.data.frame(given)) list(NULL) else given)
  }
  formulas <- c(list(given$formula), unname(given$pforms))
  has <- \(name, value) {
    vapply(formulas, \(f) identical(attr(f, name), value), NA)
  }
  lacking <- c(
    "a non-linear formula" = any(has("nl", TRUE)),
    "a parameter that is fixed at a value" = length(given$pfix) > 0,
    "`autocor`" = !all(has("autocor", NULL)),
    "`cmc = FALSE`" = any(has("cmc", FALSE)),
    "`center = FALSE`; give that to `fit_glm_gpu()`" = any(has("center", FALSE))
  )
  if (any(lacking)) {
    abort_input(
      "bayesgpu does not take a `bf()` with {what}.",
      what = names(which(lacking))[[1]]
    )
  }
  formulas
}

# As a list with its right side, under each name that it is for.
dpar_formula <- function(formula, name) {
  is_formula <- inherits(formula, "formula")
  left <- if (is_formula && length(formula) == 3) formula[[2]]
  plain <- all(functions_called(left) == "+")
  names <- if (is.null(left)) name else all.vars(left)
  if (!is_formula || !plain || !all(nzchar(names))) {
    abort_input(
      "Each formula after the first must be for a parameter, as `sigma ~ z` is,
       and one is {shown}.",
      shown = if (is_formula) {
        sprintf("`%s`", deparse1(formula))
      } else {
        value_text(formula)
      }
    )
  }
  stats::setNames(rep(list(formula[[length(formula)]]), length(names)), names)
}

# Under the family's names, in its order.
check_dpars <- function(dpars, family) {
  names <- vapply(names(dpars), check_dpar, "", family, USE.NAMES = FALSE)
  if (anyDuplicated(names)) {
    abort_input(
      "There are two formulas for `{name}`.",
      name = names[duplicated(names)][[1]]
    )
  }
  names(dpars) <- if (length(dpars) > 0) names
  dpars[intersect(family$parameter_names, names)]
}

# Terms of brms and survival that bayesgpu lacks, with any way round.
foreign_terms <- c(
  frailty = "Write a frailty as a group-level term, such as `(1 | g)`.",
  cluster = "For rows that belong together, add a term such as `(1 | g)`.",
  tt = "Give `(start, stop]` rows, with the covariate's value in each.",
  pspline = "Use `s()`.",
  ridge = "Give those coefficients a `prior`.",
  mo = "Use a factor.",
  gp = "Use `s()`, which has `bs = \"gp\"`.",
  stats::setNames(
    nm = c("me", "mi", "cs", "mm", "mmc", "ar", "ma", "arma", "cosy"),
    character(9)
  )
)

refuse_foreign_terms <- function(side, scope) {
  for (call in calls_in(side)) {
    name <- call_name(call)
    if (!name %in% names(foreign_terms) || is_structured_bar(call)) {
      next
    }
    if (!is_own_function(name, scope)) {
      abort_input(
        "The formula has `{code}`, and bayesgpu has no `{name}()` terms.",
        if (nzchar(foreign_terms[[name]])) "{remedy}",
        code = deparse1(call),
        name = name,
        remedy = foreign_terms[[name]]
      )
    }
  }
}

# Takes `read_call()`. Returns `split_formula()` of `mu`, whose `frame` has the
# variables of all the rest too: the `additions`, the `strata`, the `specials`,
# and the `dpars`, each as `dpar_side()`.
split_model <- function(call, family) {
  formula <- call$formula
  additions <- addition_variables(call$additions, call$data, formula)
  special <- split_specials(formula[[3]], environment(formula))
  strata <- split_strata(special$rest, family)
  formula[[3]] <- strata$rest
  own <- c(lapply(additions, `[[`, "code"), strata$variables)
  own <- c(own, do.call(c, lapply(special$specials, special_variables)))
  own <- Filter(Negate(is.null), unname(own))
  apart <- unlist(lapply(own, all.vars))
  extended <- length(c(own, additions, call$dpars)) > 0
  parts <- split_formula(formula, call$data, apart, extended)
  parts$specials <- special$specials
  dpars <- lapply(call$dpars, dpar_side, formula, call$data, apart)
  others <- c(own, do.call(c, unname(lapply(dpars, `[[`, "needed"))))
  parts$frame <- with_variables(parts$frame, others)
  c(
    parts,
    list(
      additions = additions,
      strata = strata$variables,
      dpars = dpars,
      others = vapply(others, deparse1, ""),
      extended = extended || length(parts$bars) > 0
    )
  )
}

# Its `bars`, `specials` and `whole` side; the `terms` of its fixed part, whose
# variables have these `names` in the frame; and all the variables that it
# `needed`. An offset's is not an offset there, or it would be mu's too.
dpar_side <- function(side, formula, data, apart) {
  special <- split_specials(side, environment(formula))
  own <- do.call(c, lapply(special$specials, special_variables))
  formula[[3]] <- special$rest
  parts <- split_formula(
    formula,
    data,
    c(apart, unlist(lapply(own, all.vars))),
    TRUE
  )
  parts$specials <- special$specials
  fixed <- call("~", as.name("(row)"), parts$fixed[[3]])
  terms <- terms(stats::as.formula(fixed, baseenv()))
  variables <- as.list(attr(terms, "variables"))[-1]
  offsets <- attr(terms, "offset")
  variables[offsets] <- lapply(variables[offsets], \(x) call("I", x[[2]]))
  used <- variables[c(used_variables(terms), offsets)]
  list(
    bars = parts$bars,
    specials = parts$specials,
    whole = whole_formula(parts)[[3]],
    terms = `environment<-`(terms, NULL),
    names = vapply(variables, deparse1, ""),
    needed = c(used, bar_variables(parts$bars), unname(own))
  )
}

# The formulas as they were typed, on one line.
formula_text <- function(call) {
  formula <- call$formula
  formula[[2]] <- with_additions(formula[[2]], call$additions)
  sides <- vapply(call$dpars, deparse1, "")
  text <- c(deparse1(formula), sprintf("%s ~ %s", names(sides), sides))
  gsub(" +", " ", paste(text, collapse = ", "))
}
