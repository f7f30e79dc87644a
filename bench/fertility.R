# A formula on real data, on the CPU, beside glm(). Needs AER.
source("bench/common.R")
mothers <- get(data("Fertility", package = "AER"))
model <- morekids ~ gender1 * gender2 + age + afam + hispanic + other

ours <- function() {
  fit_glm_gpu(model, mothers, binomial(), device = "cpu", refresh = 0)
}
peer <- function() glm(model, binomial(), mothers)
set.seed(1)
times <- median_seconds(ours = ours, peer = peer)
print(fit <- ours())
report("Rows that the sampler read", fit_info(fit)$stored_rows)
report("Fit, median of five, s", times[["ours"]])
report("glm(), median of five, s", times[["peer"]])
report("Fit over glm()", times[["ours"]] / times[["peer"]], 1)
report(
  "Largest distance from glm()'s estimate, in sds",
  max(abs(coef(fit) - coef(peer())) / summary(fit)$sd)
)
