# The time to install from source, with make's default of one job.
source("bench/common.R")
repository <- getwd()
setwd(tempdir())
r <- file.path(R.home("bin"), "R")
system2(r, c("CMD build --no-build-vignettes", shQuote(repository)), FALSE)
dir.create("library")
Sys.unsetenv("MAKEFLAGS")

time <- seconds(install.packages(
  list.files(pattern = "\\.tar\\.gz$"),
  lib = "library",
  repos = NULL,
  type = "source",
  quiet = TRUE
))
stopifnot(dir.exists("library/bayesgpu"))
report("Installing from source, s", time, 180)
