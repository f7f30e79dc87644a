#' @keywords internal
#' @useDynLib bayesgpu, .registration = TRUE
#' @importFrom Rcpp sourceCpp
"_PACKAGE"

# What this process has learnt about its machine.
the <- new.env(parent = emptyenv())

`%||%` <- function(x, y) if (is.null(x)) y else x
