# The check of each outcome's place among those predicted without its row.

pit_points <- 101

# A row counts once. A tie takes a random place, so that counts are uniform too.
loo_pit_check <- function(job, units, options) {
  cases <- units$cases
  uniforms <- \(streams) {
    stats::pnorm(cpp_normals(job$seed, 0, streams, cases$count))
  }
  y <- observed_outcomes(cases, job$fit)
  ties <- c(uniforms(0))
  shares <- leave_out_means(with_draws(job), cases, function(rows, block) {
    seed <- (job$seed + 1000003 * block) %% 2^32
    drawn <- ask_rows(with_draws(job), units$data, rows, "outcome", seed = seed)
    own <- rep(y[rows], each = nrow(drawn))
    (drawn < own) + (drawn == own) * rep(ties[rows], each = nrow(drawn))
  })
  members <- split(
    seq_along(y),
    unit_groups(units)[match(seq_along(y), units$rows)]
  )
  x <- seq(0, 1, length.out = pit_points)
  excess <- function(shares) {
    unlist(
      lapply(members, \(rows) stats::ecdf(shares[rows])(x) - x),
      use.names = FALSE
    )
  }
  table <- expand.grid(x = x, group = names(members))
  list(
    observed = excess(shares),
    simulated = vapply(seq_along(job$ids), \(i) excess(uniforms(i)), table$x),
    draw = function(observed, simulated) {
      draw_curves(table, observed, simulated, "excess") +
        ggplot2::labs(
          x = "Share of predictions below the outcome (LOO-PIT)",
          y = "Distribution function less a uniform's"
        )
    }
  )
}
