modes <- c("walk", "bus", "car")

rows <- withr::with_seed(1, {
  rows <- data.frame(town = rep(1:4, each = 75), street = rep(1:20, each = 15))
  rows$x <- 2 + rnorm(300)
  eta <- cbind(0, rows$x - 2 + rnorm(20)[rows$street], rnorm(4)[rows$town])
  rows$y <- factor(modes[max.col(eta - log(rexp(900)))], modes)
  rows
})

fit_with <- function(...) {
  quick_groups(y ~ x + (1 | town) + (x | street), rows, "categorical", ...)
}

# The linear predictor of one outcome, from a named draw.
by_hand <- function(v, mode, new = rows) {
  own <- \(g, effect) v[sprintf("r_%s__%s[%d,%s]", g, mode, new[[g]], effect)]
  v[[sprintf("(Intercept)[%s]", mode)]] +
    own("town", "Intercept") +
    own("street", "Intercept") +
    (v[[sprintf("x[%s]", mode)]] + own("street", "x")) * new$x
}

log_likelihoods <- function(v) {
  eta <- cbind(0, by_hand(v, "bus"), by_hand(v, "car"))
  unname(eta[cbind(1:300, rows$y)] - log(rowSums(exp(eta))))
}

test_that("each outcome has effects of its own, under the priors given", {
  for (algorithm in c("nuts", "gibbs")) {
    fit <- fit_with(
      prior = prior_normal(),
      prior_intercept = prior_normal(),
      prior_group = list(
        mu = prior_exponential(),
        sd_town__car_Intercept = prior_exponential(3)
      ),
      center = FALSE,
      algorithm = algorithm
    )
    expect_log_density(fit, function(v) {
      levels <- function(mode) {
        pick <- \(format) v[grep(sprintf(format, mode), names(v))]
        town <- pick("^sd_town__%s")
        sds <- pick("^sd_street__%s")
        cor <- pick("^cor_street__%s")
        z <- matrix(pick("^r_street__%s"), 2) / sds
        rest <- sqrt(1 - cor^2)
        sum(
          dnorm(pick("^r_town__%s"), 0, town, log = TRUE),
          dnorm(c(z[1, ], (z[2, ] - cor * z[1, ]) / rest), log = TRUE),
          -20 * log(c(sds, rest)),
          log(c(town, sds, rest^2)),
          -c(sds, town * if (mode == "car") 3 else 1)
        )
      }
      sum(log_likelihoods(v), dnorm(v[1:4], log = TRUE)) +
        levels("bus") +
        levels("car")
    })
  }
})

test_back_ends(
  "both samplers give them the same posterior",
  \(where) {
    skip_on_cran()
    fit <- function(...) {
      quick_groups(
        y ~ x + (1 | street),
        rows,
        "categorical",
        iter_sampling = 600,
        iter_warmup = NULL,
        ...
      )
    }
    blocks <- fit(
      algorithm = "gibbs",
      device = where$device,
      precision = where$precision
    )
    expect_lt(largest_difference(blocks, fit(algorithm = "nuts")), 4.5)
  },
  which = c("native", "OpenCL, single")
)

fit <- fit_with()

test_that("predictions take each outcome's effects", {
  draws <- as.matrix(fit)
  expect_equal(unname(log_lik(fit)[7, ]), log_likelihoods(draws[7, ]))
  new <- rows[c(290, 3), ]
  expect_equal(
    posterior_linpred(fit, new)[7, , "car"],
    by_hand(draws[7, ], "car", new),
    ignore_attr = TRUE
  )
  unseen <- data.frame(x = 0, town = 1:400 + 9, street = 1)
  link <- function(...) {
    posterior_linpred(fit, unseen, allow_new_levels = TRUE, ...)[7, , ]
  }
  effects <- link(re.form = ~ (1 | town)) - link(re.form = NA)
  sds <- draws[7, c("sd_town__bus_Intercept", "sd_town__car_Intercept")]
  # An sd of 400 has a relative error of 0.035, and a correlation one of 0.05.
  expect_lt(max(abs(apply(effects, 2, sd) / sds - 1)), 0.18)
  expect_lt(abs(cor(effects)[1, 2]), 0.25)
})

test_that("the parts of the fit are named by outcome", {
  effects <- c("bus_Intercept", "bus_x", "car_Intercept", "car_x")
  street <- ranef(fit)$street
  expect_named(street, effects)
  expect_equal(street[3, "car_x"], mean(as.matrix(fit)[, "r_street__car[3,x]"]))
  covariance <- VarCorr(fit)$street
  expect_equal(
    attr(covariance, "correlation")[3, ],
    c(0, 0, 1, coef(fit)[["cor_street__car_Intercept__car_x"]]),
    ignore_attr = TRUE
  )
  table <- tidy(fit, effects = "ran_vals")
  row <- table$group == "street" & table$level == 3 & table$term == "car_x"
  expect_equal(table$estimate[row], street[3, "car_x"])
  arrays <- posterior::as_draws_rvars(fit)
  expect_identical(dim(arrays$r_street__bus), c(20L, 2L))
  expect_identical(ngrps(fit), c(town = 4L, street = 20L))
  expect_identical(
    as.array(suppressWarnings(extend_fit(reopened(fit), 10))),
    as.array(fit_with(iter_sampling = 60))
  )
})

test_that("a horseshoe, and starting values, find their places beside them", {
  start <- \() list("x[car]" = 30)
  fit <- suppressWarnings(fit_with(
    prior = prior_horseshoe(1),
    init = start,
    iter_warmup = 0,
    iter_sampling = 1,
    max_treedepth = 1
  ))
  expect_equal(coef(fit)[["x[car]"]], 30, tolerance = 0.1)
  expect_lt(abs(coef(fit)[["x[bus]"]]), 5)
})
