# Large matrix products in unchanged R code, with and without use_nvblas().
source("bench/common.R")
cat("GPU:", gpu_devices()$name[gpu_devices()$auto], "\n")
launchers <- use_nvblas(file.path(tempdir(), "with nvblas"))

script <- tempfile(fileext = ".R")
writeLines(
  deparse(quote({
    set.seed(1)
    a <- matrix(rnorm(10000^2), 10000)
    times <- c(
      first = system.time(p <- a %*% a)[["elapsed"]],
      product = system.time(p <- a %*% a)[["elapsed"]],
      crossprod = system.time(q <- crossprod(a))[["elapsed"]]
    )
    print(times)
    print(c(sum(p), sum(q)), digits = 12)
    writeLines(bayesgpu:::check_blas()$detail)
  })),
  script
)

for (rscript in c(
  launchers[["Rscript"]],
  file.path(R.home("bin"), "Rscript")
)) {
  stopifnot(system2(rscript, shQuote(script)) == 0)
}
