# bayesgpu beside glm(), rstanarm, CmdStan and NumPyro on one logistic
# regression: normal(0, 1) priors on the uncentred intercept and the slopes,
# 4 chains of 1,000 draws, double precision. Absent peers are skipped.
# Usage: Rscript bench/compare.R --out=FOLDER [OPTION...] SHAPE...
#   SHAPE            headline (250,000 x 20), medium (25,000) or small (200)
#   --out=FOLDER     gets a CSV for each run, which compare/plot.R draws
#   --peers=A,B      of bayesgpu-nuts, glm, rstanarm, cmdstan, cmdstan-opencl
#                    and numpyro; bayesgpu's default fit always runs
#   --device=DEVICE  gpu or cpu, for the peers that have the choice; the GPU if
#                    there is one
#   --limit=SECONDS  for one peer's processes on one shape; 1800
#   --work=FOLDER    keeps CmdStan's executables; FOLDER/cmdstan of --out
# CMDSTAN names CmdStan's folder, and PYTHON a Python that has NumPyro.
# The exit status is 1 if a peer fails or its posterior disagrees.
source("bench/common.R")

part <- function(name) {
  functions <- new.env()
  sys.source(file.path("bench/compare", paste0(name, ".R")), functions)
  functions
}
command_line <- part("command-line")
machine <- part("machine")
processes <- part("processes")
figures <- part("figures")
results <- part("results")
in_r <- part("peers-r")

# A peer has the `labels` of its rows and three functions. `absence(settings)`
# says why it cannot run, or is NULL. `commands(job)` does the untimed work and
# gives the processes to start. `collect(job)` reads a fit for each label.
peers <- list(
  bayesgpu = in_r$peer(
    "bayesgpu",
    c("bayesgpu default, first call", "bayesgpu default, second call")
  ),
  "bayesgpu-nuts" = in_r$peer("bayesgpu-nuts", "bayesgpu NUTS, second call"),
  glm = in_r$peer("glm", "glm()"),
  rstanarm = in_r$peer("rstanarm", "rstanarm", needs = "rstanarm"),
  cmdstan = part("peer-cmdstan")$peer(opencl = FALSE),
  "cmdstan-opencl" = part("peer-cmdstan")$peer(opencl = TRUE),
  numpyro = part("peer-numpyro")$peer()
)
shapes <- c(headline = 250000, medium = 25000, small = 200)

# A fit for each of the peer's labels, or in its place the reason for none.
run_peer <- function(peer, job) {
  no_fits <- function(status, note) {
    rep(list(list(status = status, note = note)), length(peer$labels))
  }
  if (!is.null(peer$absent)) {
    return(no_fits("skipped", peer$absent))
  }
  job$folder <- tempfile("peer")
  dir.create(job$folder)
  tryCatch(
    {
      commands <- peer$commands(job)
      watched <- processes$watch(commands, job$limit, job$folder)
      lapply(peer$collect(job), \(fit) modifyList(watched, fit))
    },
    over_limit = \(e) no_fits("over limit", conditionMessage(e)),
    error = \(e) no_fits("failed", conditionMessage(e))
  )
}

settings <- command_line$read(commandArgs(TRUE), names(shapes), names(peers))
settings <- modifyList(settings, machine$describe(settings$device))
csv <- results$new_file(settings$out)
cat("Machine: ", settings$machine, "\n", sep = "")
cat("Device:  ", settings$device_name, "\n", sep = "")

peers <- lapply(peers[union("bayesgpu", settings$peers)], function(peer) {
  c(peer, list(absent = peer$absence(settings)))
})
rows <- NULL
for (shape in settings$shapes) {
  job <- c(settings, shape = shape, headline_problem(shapes[[shape]]))
  # processx marks a process's descendants with a random name.
  set.seed(NULL)
  cat(sprintf("\n%s, %d x %d\n", shape, nrow(job$x), ncol(job$x)))
  results$print_header()
  for (name in names(peers)) {
    fits <- run_peer(peers[[name]], job)
    if (name == "bayesgpu") {
      reference <- fits[[2]]$draws
    }
    for (i in seq_along(fits)) {
      fit <- c(fits[[i]], figures$of_fit(fits[[i]], reference))
      row <- results$as_row(peers[[name]]$labels[[i]], fit, job)
      results$print_row(row)
      rows <- rbind(rows, row)
    }
    # After each peer, so that an interrupted run keeps what it measured.
    write.csv(rows, csv, row.names = FALSE, na = "")
  }
}
results$print_notes(rows)
cat("\nWrote ", csv, "\n", sep = "")
quit(status = any(rows$status == "failed", !rows$agrees, na.rm = TRUE))
