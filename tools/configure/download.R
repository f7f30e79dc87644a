# Fetches the files listed in khronos.sha256. On failure, prints one line.
origin <- commandArgs(trailingOnly = TRUE)
paths <- utils::read.table("tools/configure/khronos.sha256")[[2]]
give_up <- function(condition) {
  writeLines(conditionMessage(condition))
  quit(status = 1)
}
for (path in paths) {
  tryCatch(
    utils::download.file(
      paste(origin, path, sep = "/"),
      file.path("khronos/CL", basename(path)),
      mode = "wb",
      quiet = TRUE
    ),
    warning = give_up,
    error = give_up
  )
}
