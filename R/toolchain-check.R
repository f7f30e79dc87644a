#' Check everything between R and the GPU
#'
#' Walks from R's compiler to a timed fit on each device, and says for each link
#' whether it works and, if not, what to do on this system. Drivers are only
#' touched in child processes with a time limit, so a driver that crashes or
#' hangs is reported and R carries on. Fits leave such a driver out, and try it
#' again after this check. Having no GPU is a note, not a failure.
#'
#' @param fix If `TRUE`, make the repairs that need no root, and say so in a row
#'   whose `check` is `"Fix"`: the remaining checks, and this session's fits,
#'   run without an `OCL_ICD_VENDORS`, `OPENCL_VENDOR_PATH` or
#'   `CUDA_VISIBLE_DEVICES` setting that hides every driver or GPU. No file is
#'   changed, and the repairs end with the session. Ask for them before its
#'   first fit.
#' @param quiet If `TRUE`, print nothing.
#' @return Invisibly, a data frame with a row for each check, and the columns
#'   `check`, `status` (`"ok"`, `"note"` or `"fail"`), `detail` and `remedy`,
#'   which is empty where there is nothing to do.
#' @section Options:
#' `bayesgpu.probe_seconds` is the time that a child process gets, 60 by
#' default.
#' @seealso `vignette("installation", package = "bayesgpu")`
#' @examplesIf interactive()
#' report <- check_gpu_toolchain()
#' report[report$status != "ok", ]
#' @export
check_gpu_toolchain <- function(fix = FALSE, quiet = FALSE) {
  check_flag(fix, "fix")
  check_flag(quiet, "quiet")
  report <- NULL
  # Rows are shown as they come, since a driver may take a while to answer.
  add <- function(rows) {
    if (!quiet) {
      show_findings(rows)
    }
    report <<- rbind(report, rows)
  }
  add(check_r())
  add(check_compiler())
  add(check_build())
  devices <- device_table(NULL)
  if (cpp_machine()$opencl) {
    add(finding("OpenCL loader", "ok", cpp_loader_path()))
    add(check_settings_hiding(fix))
    forget_driver_verdicts()
    the$skipped_icds <- NULL
    add(check_icds())
    listing <- probe("devices")
    add(check_listing(listing))
    devices <- listing$results$devices %||% devices
  }
  cards <- pci_cards()
  add(check_driver(devices))
  add(check_cards(cards, devices))
  for (i in seq_len(nrow(devices))) {
    add(check_device(devices[i, ]))
  }
  add(check_temperature(cards))
  add(check_blas())
  if (!quiet) {
    writeLines(c("", overall_finding(report, devices)))
  }
  invisible(report)
}

finding <- function(check, status, detail, remedy = "") {
  data.frame(
    check = check,
    status = status,
    detail = detail,
    remedy = remedy,
    row.names = NULL
  )
}

show_findings <- function(rows) {
  marks <- c(
    ok = cli::col_green(cli::symbol$tick),
    fail = cli::col_red(cli::symbol$cross),
    note = cli::col_cyan(cli::symbol$info)
  )
  for (i in seq_len(NROW(rows))) {
    row <- rows[i, ]
    detail <- gsub("\n", "\n    ", trimws(row$detail))
    writeLines(c(
      paste0(marks[[row$status]], " ", row$check, ": ", detail),
      if (nzchar(row$remedy)) paste(" ", cli::symbol$arrow_right, row$remedy)
    ))
  }
}

overall_finding <- function(report, devices) {
  passed <- paste("Self-test on device", devices$id) %in%
    report$check[report$status == "ok"]
  usable <- devices[passed & devices$type == "gpu", ]
  failures <- sum(report$status == "fail")
  compose(
    "{fits} will run on {where}. {count} {cli::qty(failures)}check{?s} failed.",
    fits = if (nrow(usable) > 0) "Large fits" else "Fits",
    where = c(usable$name[order(usable$rank)], "the CPU")[[1]],
    count = if (failures == 0) "No" else failures,
    failures = failures
  )
}
