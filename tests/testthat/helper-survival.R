full_fit <- \(...) quick_glm(..., iter_sampling = 1000)

expect_near_peer <- function(fit, peer, shift = 0.3) {
  names <- setdiff(names(coef(peer)), "(Intercept)")
  errors <- sqrt(diag(vcov(peer)))[names]
  expect_lt(max(abs(coef(fit)[names] - coef(peer)[names]) / errors), shift)
  expect_lt(max(abs(log(sqrt(diag(vcov(fit)))[names] / errors))), 0.15)
}

integral <- \(f, from, to) {
  integrate(f, from, to, rel.tol = 1e-10, subdivisions = 500)$value
}
