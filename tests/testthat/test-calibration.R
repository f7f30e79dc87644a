# With about 100 p-values in all, 1 seed in 100 would fail by chance.
for (name in names(family_cases)) {
  test_that(paste(name, "passes simulation-based calibration"), {
    skip_on_cran()
    withr::local_seed(1)
    expect_gt(min(family_calibration(family_cases[[name]], 100)), 1e-4)
  })
}

test_that("a fit that counts each row five times fails it", {
  withr::local_seed(1)
  case <- family_cases[["Gamma log"]]
  expect_lt(min(family_calibration(case, 100, weights = rep(5, 10))), 1e-4)
})
