# NumPyro as a peer of bench/compare.R. fit_numpyro.py makes the call.

python <- function() {
  chosen <- Sys.getenv("PYTHON")
  if (nzchar(chosen)) chosen else "python3"
}

absence <- function(settings) {
  code <- "import jax, numpyro"
  if (settings$device == "gpu") {
    code <- paste0(code, "; jax.devices('gpu')")
  }
  tried <- tryCatch(
    processx::run(python(), c("-c", code), error_on_status = FALSE),
    error = \(e) NULL
  )
  if (is.null(tried)) {
    paste0("cannot start '", python(), "'; set PYTHON")
  } else if (tried$status != 0) {
    paste0(python(), ": ", tail(strsplit(tried$stderr, "\n")[[1]], 1))
  }
}

commands <- function(job) {
  writeBin(as.vector(t(job$x)), file.path(job$folder, "x.bin"))
  writeBin(as.double(job$y), file.path(job$folder, "y.bin"))
  list(list(
    program = python(),
    arguments = c("bench/compare/fit_numpyro.py", job$device, job$folder)
  ))
}

collect <- function(job) {
  fit <- as.list(read.dcf(file.path(job$folder, "fit.dcf"))[1, ])
  size <- c(1000, 4, ncol(job$x) + 1)
  draws <- readBin(file.path(job$folder, "draws.bin"), "double", prod(size))
  stopifnot(length(draws) == prod(size))
  list(c(
    type.convert(fit, as.is = TRUE),
    list(
      draws = array(draws, size),
      algorithm = "nuts",
      compilation = "included"
    )
  ))
}

peer <- function() {
  list(
    labels = "NumPyro",
    absence = absence,
    commands = commands,
    collect = collect
  )
}
