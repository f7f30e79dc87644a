# The core leaves out terms in y alone, so values are compared as differences.

# Fourth-order central differences of f at x, a column for each coordinate.
differences <- function(f, x, steps) {
  slope <- function(j) {
    at <- function(m) f(replace(x, j, x[[j]] + m * steps[[j]]))
    (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * steps[[j]])
  }
  sapply(seq_along(x), slope)
}

expect_close <- function(got, wanted, tolerance, floor = 1, what = "") {
  error <- max(abs(got - wanted) / pmax(abs(wanted), floor))
  testthat::expect(
    isTRUE(error <= tolerance),
    sprintf(
      "%s: got %s;\nwanted %s.\nThe error is %.2g, and %.2g is allowed.",
      what,
      toString(signif(got, 9)),
      toString(signif(wanted, 9)),
      error,
      tolerance
    )
  )
}

expect_whole_likelihood <- function(case, data, where) {
  exact <- if (where$precision == "single") 2e-5 else 1e-12
  value <- function(point) case_log_likelihood(case, data, point)
  points <- cbind(data$truth, data$truth * 1.1)
  got <- core_likelihood(case, data, points, where)
  what <- paste(case$family, case$link)
  change <- value(points[, 2]) - value(points[, 1])
  expect_close(diff(got$values), change, exact, nrow(data$x), what)

  slopes <- seq_len(nrow(points) - length(case$aux))
  steps <- 1e-3 *
    c(rep(1, length(slopes)), pmin(abs(case$aux %||% numeric()), 1))
  gradient <- function(point) differences(value, point, steps)
  expect_close(
    got$gradients[, 2],
    gradient(points[, 2]),
    max(exact, 1e-9),
    nrow(data$x),
    what
  )
  wanted <- -differences(gradient, points[, 1], steps)[slopes, slopes]
  lower <- lower.tri(wanted, diag = TRUE)
  expect_close(
    got$curvature[slopes, slopes][lower],
    wanted[lower],
    max(exact, 1e-7),
    nrow(data$x),
    what
  )
}

# Each is a program for the device to build, which takes seconds on a CPU.
single_cases <- c("binomial probit", "beta logit", "cumulative probit")

test_back_ends("each family is R's density, with its derivatives", \(where) {
  withr::local_seed(1)
  all <- where$precision == "double" || best_device()$type == "gpu"
  for (case in family_cases[if (all) TRUE else single_cases]) {
    expect_whole_likelihood(case, simulate_case(case, 150), where)
  }
})

test_back_ends(
  "weights, offsets and sparse rows enter every family",
  \(where) {
    withr::local_seed(2)
    all <- where$device == "cpu" || best_device()$type == "gpu"
    some <- c("student identity", "cumulative logit", "categorical logit")
    for (case in family_cases[if (all) TRUE else some]) {
      data <- simulate_case(case, 150, 4)
      data$x[runif(600) < 0.7] <- 0
      data$weights <- runif(150, 0.5, 3)
      data$offset <- if (case$predictors == 1) runif(150, 0, case$swing)
      expect_whole_likelihood(case, data, where)
      dense <- core_likelihood(case, data, data$truth, where)
      data$x <- Matrix::Matrix(data$x, sparse = TRUE)
      sparse <- core_likelihood(case, data, data$truth, where)
      expect_equal(sparse, dense, tolerance = 1e-12)
    }
  },
  which = c("native", "OpenCL, double")
)

# Outcomes, linear predictors and auxiliary parameters, all far out.
far_cases <- function(case) {
  bounded <- is_bounded(check_family(case$family, case$link))
  sizes <- c(1e-8, 1e-3, 0.5, 3, 12, 30, 200)
  eta <- if (!bounded) c(sizes, -sizes) else sign(case$level) * sizes
  if (case$link %in% c("identity", "probit", "cauchit", "inverse")) {
    eta <- c(eta, 1e4 * eta[abs(eta) > 10])
  }
  list(
    y = switch(
      case$family,
      binomial = 0:1,
      poisson = ,
      neg_binomial_2 = c(0, 1, 181, 1e6),
      Gamma = ,
      lognormal = ,
      inverse.gaussian = c(1e-12, 0.7, 1e9),
      beta = c(1e-200, 1e-5, 0.4, 1 - 1e-12),
      cumulative = 1:4,
      c(-1e6, 0.1, 40)
    ),
    eta = eta,
    aux = switch(
      case$family,
      binomial = ,
      poisson = list(NULL),
      student = list(c(1e-4, 0.1), c(2, 4), c(1e4, 1e9)),
      cumulative = list(c(-1, 0.2, 1), c(-40, 30, 30.01)),
      # Past this, dnbinom() is too rough to take differences of.
      neg_binomial_2 = list(1e-3, 2, 9.99, 1e4),
      list(1e-3, 2, 9.99, 1e6)
    )
  )
}

expect_row_in_tails <- function(case, y, eta, aux, where) {
  # The columns of the usual shape, so that the device builds nothing new.
  data <- list(x = matrix(c(0, 1), 1), y = y)
  intercept <- if (case$family != "cumulative") 0
  points <- vapply(
    eta,
    \(at) c(intercept, 0, at, aux),
    numeric(length(c(intercept, aux)) + 2)
  )
  slot <- length(intercept) + 2
  got <- core_likelihood(case, data, points, where)
  value <- function(point) case_log_likelihood(case, data, point)
  wanted <- apply(points, 2, value)
  best <- which.max(wanted)
  what <- sprintf(
    "%s %s, y = %g, aux = %s",
    case$family,
    case$link,
    y,
    toString(aux)
  )
  size <- 1 + abs(wanted[[best]])
  expect_close(
    got$values - got$values[[best]],
    wanted - wanted[[best]],
    1e-10,
    size,
    what
  )

  # Differences lose digits in proportion to the value.
  for (j in slot:nrow(points)) {
    units <- pmin(
      abs(points[j, ]),
      if (case$link %in% c("log", "logit", "cloglog") && j == slot) 1 else Inf
    )
    if (case$family == "cumulative" && j > slot) {
      units[] <- min(diff(aux))
    }
    slopes <- vapply(
      seq_along(eta),
      \(p) {
        differences(
          \(x) value(replace(points[, p], j, x)),
          points[j, p],
          1e-3 * units[[p]]
        )
      },
      0
    )
    expect_close(
      got$gradients[j, ] * units,
      slopes * units,
      1e-6,
      1e-4 * (1 + abs(wanted)) + 1e-3,
      paste(what, "slope", j)
    )
  }
}

test_back_ends(
  "each family holds far into the tails",
  \(where) {
    for (case in family_cases[names(family_cases) != "categorical logit"]) {
      far <- far_cases(case)
      for (y in far$y) {
        for (aux in far$aux) {
          expect_row_in_tails(case, y, far$eta, aux, where)
        }
      }
    }
  },
  which = c("native", "OpenCL, double")
)

test_back_ends(
  "near-certain outcomes keep their relative accuracy",
  \(where) {
    for (link in c("probit", "cloglog", "cauchit")) {
      case <- family_cases[[paste("binomial", link)]]
      eta <- switch(
        link,
        probit = c(5, 20, 37),
        cloglog = c(2, 6),
        c(1e3, 1e12)
      )
      data <- list(x = matrix(0, 1, 2), y = 1)
      got <- core_likelihood(case, data, rbind(eta, 0, 0), where)
      expect_close(got$values, case$density(1, eta), 1e-12, 0, link)
    }
    case <- family_cases[["categorical logit"]]
    eta <- rbind(c(800, -800), c(-40, -60), c(300, 300), c(-700, 30))
    for (y in 1:3) {
      # A row of weight 1e-300 for each level keeps them all in the model.
      data <- list(
        x = matrix(0, 4, 2),
        y = c(y, 1:3),
        weights = 10^-c(0, 300, 300, 300)
      )
      points <- rbind(eta[, 1], 0, 0, eta[, 2], 0, 0)
      got <- core_likelihood(case, data, points, where)
      expect_close(got$values, case$density(rep(y, 4), eta), 1e-12, 1e-280)
    }
  },
  which = c("native", "OpenCL, double")
)

test_back_ends(
  "the negative binomial reaches the Poisson with no jump",
  \(where) {
    phi <- 10^seq(-3, 12, 0.125)
    case <- family_cases[["neg_binomial_2 log"]]
    data <- list(x = matrix(0, 1, 2), y = 181)
    got <- core_likelihood(case, data, rbind(log(13), 0, 0, phi), where)$values
    # The definition as a product, since dnbinom() itself jumps at a large phi.
    wanted <- vapply(
      phi,
      \(p) {
        sum(log1p((0:180 - 13) / (p + 13))) -
          p * log1p(13 / p) +
          181 * log(13) -
          lfactorial(181)
      },
      0
    )
    expect_close(got - got[[1]], wanted - wanted[[1]], 1e-12, 100)
    expect_close(wanted, dnbinom(181, phi, mu = 13, log = TRUE), 1e-6)
  },
  which = c("native", "OpenCL, double")
)

test_back_ends(
  "a mean that the link rules out has no density",
  \(where) {
    for (case in family_cases) {
      if (is_bounded(check_family(case$family, case$link))) {
        for (y in if (case$family %in% c("binomial", "poisson")) 0:1 else 1) {
          data <- list(x = matrix(0, 1, 2), y = y)
          point <- c(-case$level, 0, 0, case$aux)
          expect_false(is.finite(
            core_likelihood(case, data, point, where)$values
          ))
        }
      }
    }
  },
  which = c("native", "OpenCL, double")
)
