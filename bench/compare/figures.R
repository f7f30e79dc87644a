# A fit's ESS and its agreement with a reference fit, for bench/compare.R.
# Draws are arrays of iterations by chains by variables, the intercept first.

by_variable <- function(draws, figure) apply(draws, 3, figure)

largest_z <- function(a, b) {
  z <- function(figure, error) {
    difference <- by_variable(a, figure) - by_variable(b, figure)
    difference / sqrt(by_variable(a, error)^2 + by_variable(b, error)^2)
  }
  max(abs(c(z(mean, posterior::mcse_mean), z(sd, posterior::mcse_sd))))
}

largest_distance <- function(estimates, draws) {
  max(abs(estimates - by_variable(draws, mean)) / by_variable(draws, sd))
}

of_fit <- function(fit, reference) {
  figures <- list()
  if (!is.null(fit$draws)) {
    figures$ess_bulk <- min(by_variable(fit$draws, posterior::ess_bulk))
    figures$ess_per_second <- figures$ess_bulk / fit$seconds
    figures$rhat <- max(by_variable(fit$draws, posterior::rhat))
  }
  if (is.null(reference) || identical(fit$draws, reference)) {
    return(figures)
  }
  if (!is.null(fit$draws)) {
    figures$z <- largest_z(fit$draws, reference)
    # Of 42 standard normals, one exceeds 4 in about 0.3% of comparisons.
    figures$agrees <- isTRUE(figures$z < 4)
  } else if (!is.null(fit$estimates)) {
    figures$distance_sd <- largest_distance(fit$estimates, reference)
  }
  figures
}
