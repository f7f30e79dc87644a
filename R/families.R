# The families, and the ways in which users name them.

# An entry holds:
#   links        the default first
#   wavy         links whose likelihood is not log-concave in the coefficients
#   kernel       the file in inst/kernels/families, if not the family's name
#   linear_in_y  TRUE if rows that differ only in y can be pooled
#   read         reads the outcome; see R/input-outcome.R
#   auxiliaries  a function of the outcome's mean and sd that guesses them
#   constant     the term in the response alone, which the kernel leaves out
#   variance     of the outcome, as coefficients of the mean's powers 0 to 3; a
#                function of the auxiliary parameters' draws, by name
#   linked       a function of the response and the link: the response on the
#                link's scale, or NULL where one row says little of that
#   rarer        a function of the census and the rows' weight: how many of the
#                rarer outcomes there are. By default, every row counts
#   priors       a function of the response's `mean` and `sd`, and its `spread`
#                net of any offset: the auxiliary parameters' default priors
family_table <- function() {
  list(
    gaussian = list(
      links = c("identity", "log", "inverse"),
      wavy = c("log", "inverse"),
      read = read_real,
      auxiliaries = \(mean, sd) c(sigma = sd),
      constant = \(y) -log_root_two_pi,
      variance = \(sigma = 1) list(sigma^2, 0, 0, 0),
      linked = \(y, link) if (link != "log") on_link_scale(y, link),
      priors = \(y) list(sigma = noise_prior(y$spread))
    ),
    binomial = list(
      links = c("logit", "probit", "cloglog", "cauchit", "log"),
      wavy = "cauchit",
      linear_in_y = TRUE,
      read = read_binomial,
      variance = \() list(0, 1, -1, 0),
      rarer = \(census, n) n * (0.5 - abs(census$weighted_y$mean - 0.5))
    ),
    poisson = list(
      links = c("log", "identity", "sqrt"),
      linear_in_y = TRUE,
      read = read_count,
      constant = \(y) stats::dpois(y, y, log = TRUE),
      variance = \() list(0, 1, 0, 0),
      linked = linked_counts,
      rarer = \(census, n) n * census$y$mean
    ),
    neg_binomial_2 = list(
      links = "log",
      read = read_count,
      auxiliaries = \(mean, sd) c(phi = 1),
      constant = \(y) stats::dpois(y, y, log = TRUE),
      variance = \(phi) list(0, 1, 1 / phi, 0),
      linked = linked_counts,
      rarer = \(census, n) n * min(census$y$mean, 1),
      priors = \(y) list(phi = precision_prior((y$mean / y$sd)^2))
    ),
    Gamma = list(
      links = c("inverse", "log", "identity"),
      wavy = "identity",
      kernel = "gamma",
      read = read_positive,
      auxiliaries = \(mean, sd) c(shape = 1),
      constant = \(y) -log(y) - log_root_two_pi,
      variance = \(shape) list(0, 0, 1 / shape, 0),
      linked = on_link_scale,
      priors = \(y) list(shape = precision_prior((y$mean / y$sd)^2))
    ),
    inverse.gaussian = list(
      links = c("1/mu^2", "log", "inverse"),
      wavy = "log",
      kernel = "inverse_gaussian",
      read = read_positive,
      auxiliaries = \(mean, sd) c(lambda = mean * min((mean / sd)^2, 1)),
      constant = \(y) -1.5 * log(y) - log_root_two_pi,
      variance = \(lambda) list(0, 0, 0, 1 / lambda),
      linked = on_link_scale,
      priors = \(y) list(lambda = precision_prior(y$mean * (y$mean / y$sd)^2))
    ),
    student = list(
      links = "identity",
      wavy = "identity",
      read = read_real,
      auxiliaries = \(mean, sd) c(sigma = sd, nu = 10),
      constant = \(y) -0.5 - log_root_two_pi,
      variance = \(sigma, nu) list(sigma^2 * nu / pmax(nu - 2, 0), 0, 0, 0),
      linked = on_link_scale,
      priors = \(y) {
        list(sigma = noise_prior(y$spread), nu = prior_gamma(2, 0.1))
      }
    ),
    beta = list(
      links = "logit",
      wavy = "logit",
      read = read_share,
      auxiliaries = \(mean, sd) c(phi = 2),
      constant = \(y) -stats::dlogis(y, log = TRUE) - log_root_two_pi,
      variance = \(phi) list(0, 1 / (1 + phi), -1 / (1 + phi), 0),
      linked = \(y, link) y,
      priors = \(y) {
        list(phi = precision_prior(1 / stats::dlogis(y$mean) / y$sd^2))
      }
    ),
    cumulative = list(
      links = c("logit", "probit"),
      read = read_ordinal,
      rarer = \(census, n) n - max(census$counts)
    ),
    categorical = list(
      links = "logit",
      read = read_categories,
      rarer = \(census, n) {
        (n - max(census$counts)) / (length(census$counts) - 1)
      }
    )
  )
}

# Links whose scale has the outcome's units, or a power of them.
links_with_units <- c("identity", "inverse", "sqrt", "1/mu^2")

on_link_scale <- function(y, link) {
  if (link == "identity") {
    return(y)
  }
  linked <- stats::make.link(link)$linkfun(y)
  replace(linked, !is.finite(linked), 0)
}

linked_counts <- function(y, link) {
  if (link == "log") log(y + 0.5) else on_link_scale(y, link)
}

log_root_two_pi <- log(2 * pi) / 2

# In lower case, as brms, rstanarm, mgcv and users write them.
family_aliases <- c(
  normal = "gaussian",
  bernoulli = "binomial",
  negbinomial = "neg_binomial_2",
  negative_binomial = "neg_binomial_2",
  gamma = "Gamma",
  inverse_gaussian = "inverse.gaussian",
  student_t = "student",
  "beta regression" = "beta",
  ordinal = "cumulative",
  multinomial = "categorical"
)

# Returns the family's entry, with its `name`, `link` and `auxiliary_names`.
check_family <- function(family, link = NULL) {
  if (is.function(family)) {
    family <- tryCatch(family(), error = function(e) family)
  }
  if (inherits(family, "family")) {
    if (!is.null(link) && !identical(link, family$link)) {
      abort_input(
        "`link` is {value_text(link)}, and `family` has the link
         {value_text(own)}.",
        "Give `link` only with a family's name, as in `family = \"binomial\"`.",
        link = link,
        own = family$link
      )
    }
    check_brms_options(family)
    link <- family$link
    family <- family$family
  }
  name <- family_name(family)
  entry <- family_table()[[name]]
  entry$link <- link %||% entry$links[[1]]
  if (!is_string(entry$link) || !entry$link %in% entry$links) {
    allowed <- sprintf("one of %s for %s", value_text(entry$links), name)
    abort_argument("link", allowed, link)
  }
  entry$name <- name
  entry$auxiliaries <- entry$auxiliaries %||% \(mean, sd) NULL
  entry$auxiliary_names <- as.character(names(entry$auxiliaries(1, 1)))
  entry
}

family_name <- function(family) {
  known <- names(family_table())
  name <- if (is_string(family) && validEnc(family)) tolower(family) else NA
  name <- if (name %in% known) name else unname(family_aliases[name][1])
  if (is.na(name)) {
    abort_input(
      "`family` is {value_text(family)}, which bayesgpu does not have.",
      "The families are {known}. For counts that vary more than a Poisson's,
       use \"neg_binomial_2\".",
      family = family,
      known = toString(encodeString(known, quote = '"'))
    )
  }
  name
}

# Options of brms's that would make it another model.
check_brms_options <- function(family) {
  threshold <- family[["threshold"]] %||% "flexible"
  if (threshold != "flexible" || !is.null(family[["refcat"]])) {
    abort_input(
      "`family` sets `threshold` or `refcat`, which bayesgpu does not have.",
      "Thresholds are flexible. Choose a reference level with `relevel()`."
    )
  }
}

# Known standard errors take the place of sigma.
with_known_errors <- function(family) {
  if (family$name != "gaussian") {
    abort_input("`se` is for the gaussian family, not {x}.", x = family$name)
  }
  family$auxiliaries <- \(mean, sd) NULL
  family$auxiliary_names <- character()
  family$known_errors <- TRUE
  family
}

fitted_family <- function(fit) {
  family <- check_family(fit$model$family, fit$model$link)
  if (fit$recipe$known_errors) with_known_errors(family) else family
}

is_ordinal <- function(family) family$name == "cumulative"

is_linear_model <- function(family) {
  family$name == "gaussian" && family$link == "identity"
}

# The fields are those of `Family` in src/likelihood/data.h.
core_family <- function(family, levels = 0) {
  categorical <- family$name == "categorical"
  name <- family[["kernel"]] %||% family$name
  list(
    name = if (categorical && levels == 2) "binomial" else name,
    link = if (family$link == "1/mu^2") "inverse_square" else family$link,
    predictors = if (categorical) levels - 1 else 1,
    auxiliaries = length(family$auxiliary_names) +
      if (is_ordinal(family)) levels - 1 else 0,
    ordinal = is_ordinal(family)
  )
}
