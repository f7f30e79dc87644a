# A fit to real data, beside glm(). Needs AER, or the path of its Fertility.rda.
source("bench/common.R")
path <- Sys.getenv("FERTILITY_RDA")
if (nzchar(path)) {
  load(path)
} else {
  data("Fertility", package = "AER")
}
x <- model.matrix(
  ~ gender1 * gender2 + age + afam + hispanic + other,
  Fertility
)
x <- x[, -1]
y <- Fertility$morekids

fit <- fit_logit_gpu(x, y, chains = 4, seed = 1, device = chosen_device())
print(fit)
peer_time <- seconds(peer <- glm(y ~ x, family = binomial()))
report("glm(), s", peer_time)
report(
  "Largest distance from glm()'s estimate, in sds",
  max(abs(coef(fit) - coef(peer)) / summary(fit)$sd)
)
