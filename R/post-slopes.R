# The steps over which average_effect() takes each row's slope. A row's `reach`
# is how far its step goes to each side of its value.

# Of a slope, the share by which a shorter step may still change it.
slope_tolerance <- 1e-5

# The most that a curved link's linear predictor may change over a step.
max_link_change <- 1e-4

# The relative error that rounding is taken to leave in a term.
term_rounding <- 64 * .Machine$double.eps

# Of a row's value. Only a term that is still curved gets a shorter reach.
min_reach_share <- 1e3 * .Machine$double.eps

# Rows that are not `counted` have no weight, so their slopes do not matter.
slope_reach <- function(job, source, target, counted) {
  reach <- first_reach(target$x)
  terms <- term_functions(job$fit, target)
  for (name in names(terms)) {
    settled <- settle_reach(terms[[name]], target$x, reach)
    row <- match(TRUE, settled$infinite & counted)
    if (!is.na(row)) {
      abort_input(
        "`{term}` has no finite slope in row {count_text(row)}, where `{name}`
         is {value_text(value)}.",
        "Give the `values` to contrast.",
        term = name,
        row = source$numbers[[row]],
        name = target$name,
        value = target$x[row]
      )
    }
    reach[counted] <- settled$reach[counted]
  }
  family <- fitted_family(job$fit)
  curved <- c(if (family$link %in% family$curved) "mu", family$dpars)
  for (dpar in curved[is_asked(curved, job$given)]) {
    own <- job
    own$given$dpar <- if (is_composite(family)) dpar
    reach <- link_reach(own, target, reach, asked_link(family, dpar))
  }
  reach
}

# The expressions of the linear predictor that the variable enters.
target_terms <- function(fit, target) {
  if (is_formula_fit(fit)) {
    terms <- fit$recipe$expressions[entering_variables(fit$recipe)]
    Filter(\(code) target$name %in% variables_read(code), terms)
  }
}

# Those that may be curved. Each makes a matrix of the variable's values.
term_functions <- function(fit, target) {
  names <- names(Filter(is.call, target_terms(fit, target)))
  lapply(stats::setNames(nm = names), function(name) {
    function(x) {
      # A trial step may leave the term's domain.
      value <- suppressWarnings(source_value(fit, target$set(x), name))
      matrix(as.double(value), length(x))
    }
  })
}

# The quartiles ignore a long tail, and distinct values a heap of zeros.
first_reach <- function(x) {
  x <- as.double(x)
  spread <- stats::IQR(unique(x))
  if (spread == 0) {
    spread <- max(abs(x), 1)
  }
  pmax(5e-4 * spread, min_reach_share * abs(x))
}

like_variable <- function(values, x) `attributes<-`(values, attributes(x))

# They stay within the rows' range, outside which a term may not be defined.
slope_ends <- function(x, reach) {
  numbers <- as.double(x)
  bounds <- if (all(numbers == numbers[[1]])) c(-Inf, Inf) else range(numbers)
  list(
    lower = like_variable(pmax(numbers - reach, bounds[[1]]), x),
    upper = like_variable(pmin(numbers + reach, bounds[[2]]), x)
  )
}

# Each row's `slope` in each of a term's columns, and its rounding `noise`. A
# change is lost beside the term's `usual` size, as the other terms add to it.
term_secants <- function(term, x, reach, usual) {
  ends <- slope_ends(x, reach)
  step <- as.double(ends$upper) - as.double(ends$lower)
  upper <- term(ends$upper)
  list(
    slope = (upper - term(ends$lower)) / step,
    noise = term_rounding * (abs(upper) + usual) / step
  )
}

# The median size of each column's finite values other than 0, in every row.
usual_sizes <- function(values) {
  sizes <- apply(abs(values), 2, \(x) stats::median(x[is.finite(x) & x > 0]))
  rep(replace(sizes, is.na(sizes), 0), each = nrow(values))
}

# Shortens each row's `reach` until a shorter one gives the same secant, or
# rounding hides the difference. A slope is `infinite` if the secants were
# still growing then.
settle_reach <- function(term, x, reach) {
  in_row <- \(flags) rowSums(flags | is.na(flags)) > 0
  shortest <- term_rounding * abs(as.double(x))
  usual <- usual_sizes(term(x))
  coarse <- term_secants(term, x, reach, usual)
  # Without it, a slope of 0 would never settle.
  usual_slope <- usual_sizes(coarse$slope)
  open <- rep(TRUE, length(x))
  growing <- rough <- !open
  for (attempt in 1:25) {
    fine <- term_secants(term, x, reach / 16, usual)
    gap <- abs(fine$slope - coarse$slope)
    size <- abs(fine$slope) + usual_slope
    rough[open] <- in_row(gap > 0.01 * size)[open]
    unsettled <- gap > slope_tolerance * size + fine$noise
    open <- open & in_row(unsettled)
    steeper <- abs(fine$slope) > abs(coarse$slope)
    growing[open] <- in_row(unsettled & steeper)[open]
    reach[open] <- reach[open] / 16
    open <- open & reach > shortest
    if (!any(open)) {
      break
    }
    coarse <- fine
  }
  list(reach = reach, infinite = growing & rough)
}

# A link's curvature is on the scale of the linear predictor, of which a few
# draws tell enough. A power link's scale is the predictor's own size.
link_reach <- function(job, target, reach, link) {
  total <- draw_count(job$fit)
  job <- with_draws(job, spaced_draws(total, min(total, 4)))
  job$device <- "cpu"
  at <- lapply(slope_ends(target$x, reach), function(x) {
    cases <- source_cases(job$fit, target$set(x), job$given)
    ask_core(job, case_data(job, cases), "link", "none")
  })
  change <- abs(at$upper - at$lower)
  if (link %in% c("inverse", "1/mu^2", "sqrt")) {
    change <- change / pmin(abs(at$upper), abs(at$lower))
  }
  change <- rowSums(matrix(colMeans(matrix(change, job$count)), length(reach)))
  wanted <- reach * max_link_change / change
  shortest <- min_reach_share * abs(as.double(target$x))
  pmin(reach, pmax(wanted, shortest), na.rm = TRUE)
}

# Whether a term jumps at or near some row's value, or changes only between
# them.
is_step <- function(term, x) {
  change <- function(ends) {
    rowSums(abs(term(ends$upper) - term(ends$lower)))
  }
  reach <- first_reach(x)
  ends <- slope_ends(x, reach)
  wide <- change(ends)
  span <- diff(range(term(x)))
  sudden <- change(slope_ends(x, reach / 8)) > 0.9 * wide & wide > 1e-3 * span
  if (!isTRUE(any(sudden | span > 0 & wide > 0.05 * span))) {
    return(isTRUE(span > 0 && all(wide == 0)))
  }
  isTRUE(any(change(steepest_part(term, x, ends)) > 1e-3 * span))
}

# Bisects each row's step, towards the greater change. A jump stays inside, and
# a steep curve such as that of log1p() near 0 flattens out.
steepest_part <- function(term, x, ends) {
  ends <- lapply(ends, as.double)
  at <- \(values) term(like_variable(values, x))
  lower <- at(ends$lower)
  upper <- at(ends$upper)
  for (halving in 1:50) {
    middle <- (ends$lower + ends$upper) / 2
    value <- at(middle)
    left <- rowSums(abs(value - lower) - abs(upper - value)) > 0
    left[is.na(left)] <- FALSE
    ends$upper[left] <- middle[left]
    upper[left, ] <- value[left, ]
    ends$lower[!left] <- middle[!left]
    lower[!left, ] <- value[!left, ]
  }
  lapply(ends, like_variable, x)
}
