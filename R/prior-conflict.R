# Priors that the user gave, and that the data contradicts.

# The variables whose priors are in conflict, the worst first. `scores` is as in
# the core's `FitReport`.
conflicting_priors <- function(model, draws, scores) {
  table <- model$prior_table
  given <- !default_rows(model) & table$distribution != "flat"
  # Chance takes one of them past this in about one fit of 10,000.
  limit <- stats::qnorm(5e-5 / nrow(table))^2
  distances <- numeric(nrow(table))
  distances[given] <- prior_distances(model, draws, which(given))

  # A firm prior holds the draws near itself, and only the score shows that the
  # data pulls away. A slope's also shows a pull on an intercept that is not
  # centred.
  scores <- squared_scores(model, scores)
  places <- seq_along(scores)
  blamed <- ifelse(given[places], places, intercept_places(model)[places])
  for (j in which(scores > limit & given[blamed])) {
    distances[[blamed[[j]]]] <- max(distances[[blamed[[j]]]], scores[[j]])
  }
  worst <- order(distances, decreasing = TRUE)
  table$variable[worst[distances[worst] > limit]]
}

# For each row of the prior table. An sd's is from those of its levels.
squared_scores <- function(model, scores) {
  if (length(scores) == 0) {
    return(numeric())
  }
  effects <- block_places(model, "effect")
  terms <- pooled_terms(model)
  squares <- scores^2
  sds <- lapply(seq_along(effects), function(i) {
    is_sd <- ask_term(terms[[i]], "scales")$role == "sd"
    # A rare event has a large score by chance, so no level counts for much.
    levels <- matrix(pmin(squares[effects[[i]]], 9), sum(is_sd))
    tail <- stats::pchisq(rowSums(levels) / 1.5, ncol(levels), 0, FALSE, TRUE)
    is_sd * pmin(stats::qnorm(tail, log.p = TRUE), 0)^2
  })
  own <- setdiff(seq_along(squares), unlist(effects))
  squares <- c(squares[own], unlist(sds))
  replace(squares, model$prior_table$distribution == "horseshoe", 0)
}

# For each coefficient, the place of its intercept or first threshold, or NA.
intercept_places <- function(model) {
  roles <- model$parameters$role
  intercepts <- which(roles == "alpha")
  places <- if (length(intercepts) == 0) {
    match("threshold", roles)
  } else {
    intercepts[pmax(findInterval(seq_along(roles), intercepts), 1)]
  }
  others <- match(sub(":beta$", ":alpha", roles), roles)
  ifelse(roles == "beta", places, ifelse(endsWith(roles, ":beta"), others, NA))
}

# For these rows of the prior table: twice the fall in log density from the
# prior's centre to the posterior mean, which for a normal prior is the squared
# z-score. With heavy tails, it is the squared z-score that is as unlikely.
prior_distances <- function(model, draws, rows) {
  if (length(rows) == 0) {
    return(numeric())
  }
  means <- colMeans(draws, dims = 2)
  table <- model$prior_table
  roles <- prior_parameters(model)$role
  x <- unname(means[match(table$variable, all_variables(model))])
  slopes <- matrix(x[roles == "beta"], model$predictors$count)
  shifts <- colSums(slopes * model$columns$mean)
  anchors <- which(table$centered & roles %in% c("alpha", "threshold"))
  for (name in names(model$dpars)) {
    own <- roles == paste0(name, ":alpha") & table$centered
    centres <- model$dpars[[name]]$columns$mean
    x[own] <- x[own] + sum(x[roles == paste0(name, ":beta")] * centres)
  }
  if (length(shifts) > 0) {
    x[anchors] <- x[anchors] + shifts * if (model$data$family$ordinal) -1 else 1
  }
  if (isTRUE(model$priors$sd$relative)) {
    x[roles == "sd"] <- x[roles == "sd"] / x[roles == "sigma"]
  }
  prior <- table[rows, ]
  z <- (x[rows] - prior$location) / prior$scale
  shape <- ifelse(is.na(prior$shape), 1, prior$shape)
  ratio <- pmax(x[rows] * prior$rate / shape, 1e-300)
  # A gamma prior of shape 1 or less has its top at zero.
  gamma <- 2 * (shape * (ratio - 1) - pmax(shape - 1, 0) * log(ratio))
  df <- ifelse(is.na(prior$df), 1, prior$df)
  heavy <- stats::qnorm(stats::pt(-abs(z), df))^2
  distances <- cbind(
    normal = z^2,
    student_t = heavy,
    cauchy = heavy,
    laplace = 2 * abs(z),
    exponential = gamma,
    gamma = gamma
  )
  kinds <- match(prior$distribution, colnames(distances))
  replace(distances[cbind(seq_along(rows), kinds)], is.na(kinds), 0)
}
