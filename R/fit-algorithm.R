# Which sampler ran, and why.

algorithms <- c("auto", "nuts", "independence", "gibbs", "joint")

sampler_names <- c(
  nuts = "NUTS",
  independence = "Independence",
  gibbs = "Gibbs",
  joint = "Joint"
)

# In the order of `Refusal` in src/sampler/initialisation.h.
refusals <- c(
  "the likelihood or a prior is not log-concave",
  "the posterior has several modes",
  "the posterior is too far from Gaussian",
  "the posterior's tails are heavier than the proposal's",
  "it is the cheaper one here",
  "a chain rejected too many proposals in a row",
  "the model has group-level terms, smooths or a horseshoe prior",
  "the model has no group-level terms, or very many fixed effects",
  "the block sampler would mix too slowly",
  "the model has a smooth, or levels that are neighbours or kin",
  "the model has no smooth, `car()` or group-level term",
  "the model has a horseshoe, or too many sds or crossed levels to move jointly"
)

refusal_text <- function(refusal) {
  if (refusal == 0) NA_character_ else refusals[[refusal]]
}

# `"auto"` is silent about a choice, and speaks only of a run that it dropped.
report_algorithm <- function(info, requested) {
  dropped <- !is.na(info$longest_rejection_run)
  refused <- !requested %in% c("auto", "nuts")
  if (info$algorithm == "nuts" && (refused || dropped)) {
    say <- if (refused) warn else inform
    say(
      "algorithm",
      "Using NUTS in place of the {kind} sampler: {why}.",
      kind = switch(
        requested,
        gibbs = "block",
        joint = "joint",
        "independence"
      ),
      why = info$algorithm_reason
    )
  }
}
