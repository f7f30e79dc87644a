# The peers of bench/compare.R that are R calls. fit.R makes the calls.

peer <- function(name, labels, needs = "bayesgpu") {
  fits_file <- \(job) file.path(job$folder, "fits.rds")
  list(
    labels = labels,
    absence = function(settings) {
      if (!nzchar(system.file(package = needs))) {
        paste("the package", needs, "is not installed")
      }
    },
    commands = function(job) {
      job_file <- file.path(job$folder, "job.rds")
      saveRDS(job[c("x", "y", "device")], job_file, compress = FALSE)
      list(list(
        program = file.path(R.home("bin"), "Rscript"),
        arguments = c("bench/compare/fit.R", name, job_file, fits_file(job))
      ))
    },
    collect = \(job) readRDS(fits_file(job))
  )
}
