# Runs one peer's processes for bench/compare.R, and watches time and memory.

# A field of a file under /proc/PID, in bytes; 0 once the process has gone.
proc_bytes <- function(pid, file, field) {
  lines <- tryCatch(
    suppressWarnings(readLines(file.path("/proc", pid, file))),
    error = \(e) character()
  )
  1024 * sum(as.numeric(gsub("\\D", "", lines[startsWith(lines, field)])))
}

family_pids <- function(process) {
  children <- tryCatch(
    ps::ps_children(process$as_ps_handle(), recursive = TRUE),
    error = \(e) list()
  )
  c(process$get_pid(), vapply(children, ps::ps_pid, 0L))
}

# Forked chains share pages, so the sum is of proportional set sizes, which
# count a page once. The largest high-water mark covers a peak between samples.
memory_in_use <- function(pids) {
  together <- if (length(pids) > 1) {
    sum(vapply(pids, proc_bytes, 0, "smaps_rollup", "Pss:"))
  }
  max(together, vapply(pids, proc_bytes, 0, "status", "VmHWM:"))
}

start <- function(command, log) {
  processx::process$new(
    command$program,
    command$arguments,
    env = if (length(command$variables) > 0) c("current", command$variables),
    stdout = log,
    stderr = "2>&1",
    cleanup_tree = TRUE
  )
}

check_exit <- function(process) {
  status <- process$get_exit_status()
  if (!is.null(status) && status != 0) {
    output <- tail(readLines(process$get_output_file(), warn = FALSE), 5)
    stop(paste(c(paste("exit status", status), output), collapse = "\n"))
  }
}

# Starts the commands together, and gives the seconds until the last has ended
# and their peak memory in bytes. No process of theirs outlives the call.
watch <- function(commands, limit, folder) {
  running <- list()
  on.exit(
    for (process in running) {
      process$kill_tree()
    }
  )
  started <- Sys.time()
  elapsed <- \() as.numeric(Sys.time() - started, units = "secs")
  for (i in seq_along(commands)) {
    running[[i]] <- start(commands[[i]], file.path(folder, paste0(i, ".log")))
  }
  memory <- 0
  repeat {
    alive <- Filter(\(process) process$is_alive(), running)
    lapply(running, check_exit)
    if (length(alive) == 0) {
      return(list(status = "ok", seconds = elapsed(), memory = memory))
    }
    if (elapsed() > limit) {
      text <- sprintf("ended after %g s", limit)
      stop(errorCondition(text, class = "over_limit"))
    }
    memory <- max(memory, memory_in_use(unlist(lapply(alive, family_pids))))
    # Sampling takes CPU time from the peer, so it thins out. The wait, in
    # milliseconds, returns as soon as the process ends.
    alive[[1]]$wait(min(20 + 100 * elapsed(), 250))
  }
}
