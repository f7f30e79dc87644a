skip_if_not_installed("loo")
rows <- mixed_rows()
rows$share <- plogis(rows$y - 2)
rows$one <- as.double(rows$event == "yes")

loo_of <- function(...) without_k_warnings(loo::loo(quick_glm(...)))
hash <- function(...) attr(loo_of(...), "yhash")

test_that("loo_compare() warns of another outcome, other rows or weights", {
  plain <- loo_of(z ~ x, rows[1:100, ])
  others <- list(
    loo_of(log(z) ~ x, rows[1:100, ]),
    loo_of(z ~ x, rows[21:120, ]),
    loo_of(z ~ x, rows[100:1, ]),
    loo_of(z ~ x, rows[1:100, ], weights = w)
  )
  for (other in others) {
    expect_warning(loo::loo_compare(plain, other), "yhash")
  }
  same <- loo_of(z ~ g, rows, Gamma("log"), subset = 1:100, weights = 1 + 0 * w)
  expect_no_warning(loo::loo_compare(plain, same), message = "yhash")
})

test_that("waic(), kfold() and kept weights have the same hash as loo()", {
  fit <- quick_glm(y ~ x, rows)
  results <- suppressWarnings(list(
    loo::waic(fit),
    loo::kfold(fit, K = 2),
    loo::loo(fit, save_psis = TRUE)
  ))
  expect_identical(
    vapply(results, attr, "", "yhash"),
    rep(hash(y ~ 1, rows), 3)
  )
})

test_that("an outcome has one hash in every family and spelling", {
  expect_identical(hash(share ~ x, rows, "beta"), hash(share ~ x, rows))
  binary <- hash(one ~ x, rows, "binomial")
  expect_identical(hash(event ~ x, rows, "binomial"), binary)
  expect_identical(hash(event == "no" ~ x, rows, "binomial"), binary)
  expect_identical(hash(event ~ x, rows, "categorical"), binary)
  expect_identical(hash(cbind(one, 1 - one) ~ x, rows, "binomial"), binary)
  expect_false(hash(flag ~ x, rows, "binomial") == binary)
  counts <- hash(cbind(hits, trials - hits) ~ x, rows, "binomial")
  expect_identical(
    hash(hits / trials ~ x, rows, "binomial", weights = trials),
    counts
  )
  expect_identical(hash(hits ~ x, rows, "poisson"), counts)
  rows$turned <- factor(rows$grade, c("mid", "high", "low"), ordered = FALSE)
  expect_identical(
    hash(turned ~ x, rows, "categorical"),
    hash(grade ~ x, rows, "cumulative")
  )
  expect_identical(hash(ordered(w) ~ x, rows, "cumulative"), hash(w ~ x, rows))
})
