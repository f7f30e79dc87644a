# Checks of R itself, its compiler, this build, and R's BLAS.

check_r <- function() {
  finding(
    "R",
    "ok",
    paste0(
      R.version.string,
      ", ",
      R.version$platform,
      ", ",
      utils::osVersion %||% Sys.info()[["sysname"]]
    )
  )
}

# CRAN's page for Rtools45 names it for R 4.6 too.
rtools_needed <- function(version = getRversion()) {
  if (version >= "4.7") {
    return("the Rtools that CRAN lists for this R")
  }
  paste0("Rtools4", min(version[[1, 2]], 5))
}

compiler_remedy <- function(system = Sys.info()[["sysname"]]) {
  switch(
    system,
    Windows = paste0("Install ", rtools_needed(), ", then restart R."),
    Darwin = "Run `xcode-select --install`.",
    "Install g++ and make; on Debian or Ubuntu, `apt-get install r-base-dev`."
  )
}

check_compiler <- function() {
  r <- file.path(R.home("bin"), "R")
  command <- run_program(r, c("CMD", "config", "CXX17"))
  words <- scan(text = c(command, "")[[1]], what = "", quiet = TRUE)
  version <- if (length(words) > 0) {
    run_program(words[[1]], c(words[-1], "--version"))
  }
  if (length(version) == 0) {
    detail <- "none works. Fits need none, but installing from source does"
    return(finding("C++ compiler", "note", detail, compiler_remedy()))
  }
  from <- if (.Platform$OS.type == "windows") {
    paste("; this R needs", rtools_needed())
  }
  finding("C++ compiler", "ok", paste0(version[[1]], from))
}

check_build <- function(record = build_record()) {
  start <- sprintf(
    "bayesgpu %s, by %s; %s on the CPU",
    getNamespaceVersion("bayesgpu"),
    record$Compiler,
    cpp_machine()$instructions
  )
  if (!is.null(record$Problem)) {
    detail <- paste0(start, "; without OpenCL, as ", record$Problem)
    return(finding("Build", "note", detail, paste("For a GPU,", record$Remedy)))
  }
  finding(
    "Build",
    "ok",
    sprintf(
      "%s\nOpenCL library: %s\nOpenCL headers: %s",
      start,
      record$Library,
      record$Headers
    )
  )
}

check_blas <- function() {
  blas <- r_blas() %||% "the one built into R"
  if (nvblas_is_active()) {
    return(finding("BLAS", "ok", paste("NVBLAS is active, over", blas)))
  }
  finding(
    "BLAS",
    "ok",
    paste0(blas, "; NVBLAS is not active, and fits do not need it"),
    if (!is.null(find_nvblas())) {
      "To run R's own matrix products on the GPU, see `?use_nvblas`."
    } else {
      ""
    }
  )
}
