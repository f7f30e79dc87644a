# Which sampler ran, and why.

algorithms <- c("auto", "nuts", "independence")

# In the order of `Refusal` in src/sampler/initialisation.h.
refusals <- c(
  "the likelihood or a prior is not log-concave",
  "the posterior has several modes",
  "the posterior is too far from Gaussian",
  "the posterior's tails are heavier than the proposal's",
  "it is the cheaper one here",
  "a chain rejected too many proposals in a row",
  "the model has group-level terms or a horseshoe prior"
)

refusal_text <- function(refusal) {
  if (refusal == 0) NA_character_ else refusals[[refusal]]
}

# `"auto"` is silent about a choice, and speaks only of a run that it dropped.
report_algorithm <- function(info, requested) {
  dropped <- !is.na(info$longest_rejection_run)
  if (info$algorithm == "nuts" && (requested == "independence" || dropped)) {
    say <- if (requested == "independence") warn else inform
    say(
      "algorithm",
      "Using NUTS in place of the independence sampler: {why}.",
      why = info$algorithm_reason
    )
  }
}
