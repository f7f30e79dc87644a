# CmdStan as a peer of bench/compare.R: a process for each chain, on the CPU or
# through OpenCL. An executable in the work folder needs no CmdStan.

model_file <- "bench/compare/logit.stan"

# The model's checksum is in the name, so that a stale build is never run.
executable <- function(work, opencl) {
  checksum <- substr(tools::md5sum(model_file), 1, 8)
  file.path(work, paste0("logit-", checksum, if (opencl) "-opencl"))
}

# make hands its targets to a shell, so the build is in a temporary folder and
# the user's path stays out of it.
compile <- function(destination, opencl) {
  target <- tempfile("logit")
  file.copy(model_file, paste0(target, ".stan"))
  made <- processx::run(
    "make",
    c(if (opencl) "STAN_OPENCL=true", target),
    wd = Sys.getenv("CMDSTAN"),
    error_on_status = FALSE,
    cleanup_tree = TRUE
  )
  if (made$status != 0) {
    errors <- tail(strsplit(made$stderr, "\n")[[1]], 5)
    stop(paste(c("the model did not compile", errors), collapse = "\n"))
  }
  dir.create(dirname(destination), showWarnings = FALSE, recursive = TRUE)
  if (!file.copy(target, destination)) {
    stop("cannot write ", destination)
  }
}

# Both builds read the same file. 17 digits give a double exactly.
data_file <- function(job) {
  path <- file.path(tempdir(), paste0(job$shape, ".json"))
  if (!file.exists(path)) {
    columns <- lapply(asplit(job$x, 2), \(column) sprintf("%.17g", column))
    rows <- do.call(paste, c(columns, sep = ","))
    writeLines(
      c(
        sprintf('{"N": %d, "K": %d,', nrow(job$x), ncol(job$x)),
        sprintf('"y": [%s],', toString(job$y)),
        paste0('"X": [[', paste(rows, collapse = "],\n["), "]]}")
      ),
      path
    )
  }
  path
}

output_files <- function(job) file.path(job$folder, paste0(1:4, ".csv"))

absence <- function(settings, opencl) {
  has_cmdstan <- nzchar(Sys.getenv("CMDSTAN")) &&
    file.exists(file.path(Sys.getenv("CMDSTAN"), "makefile"))
  if (!has_cmdstan && !file.exists(executable(settings$work, opencl))) {
    "CMDSTAN does not name CmdStan's folder, and --work has no executable"
  } else if (opencl && nrow(settings$opencl) == 0) {
    "OpenCL lists no CPU device"
  }
}

commands <- function(job, opencl) {
  program <- executable(job$work, opencl)
  if (!file.exists(program)) {
    compile(program, opencl)
  }
  shared <- c(
    c("sample", "num_warmup=1000", "num_samples=1000"),
    c("data", paste0("file=", data_file(job))),
    c("random", "seed=1")
  )
  variables <- NULL
  if (opencl) {
    ids <- job$opencl$opencl_ids[[1]]
    shared <- c(shared, "opencl", paste0(c("platform=", "device="), ids))
    # The ids hold for the drivers that bayesgpu loads, registered or not.
    variables <- bayesgpu:::loader_environment()
  }
  lapply(1:4, function(chain) {
    output <- c(paste0("file=", output_files(job)[[chain]]), "sig_figs=9")
    list(
      program = normalizePath(program),
      arguments = c(paste0("id=", chain), shared, "output", output),
      variables = variables
    )
  })
}

# The value in a comment such as "# stan_version_major = 2".
header_value <- function(name, lines) {
  pattern <- paste0("^# *", name, " *= *")
  trimws(sub(pattern, "", grep(pattern, lines, value = TRUE)))
}

collect <- function(job, opencl) {
  files <- output_files(job)
  lines <- readLines(files[[1]])
  device <- "CPU, 4 processes"
  if (opencl) {
    device <- header_value("opencl_device_name", lines)
    if (!identical(device, job$opencl$name)) {
      stop("it ran on '", device, "', not on '", job$opencl$name, "'")
    }
  }
  variables <- c("alpha", paste0("beta.", seq_len(ncol(job$x))))
  chains <- lapply(files, function(file) {
    as.matrix(read.csv(file, comment.char = "#")[variables])
  })
  parts <- paste0("stan_version_", c("major", "minor", "patch"))
  version <- paste(vapply(parts, header_value, "", lines), collapse = ".")
  list(list(
    draws = aperm(simplify2array(chains), c(1, 3, 2)),
    version = paste("CmdStan", version),
    device_type = if (opencl) job$device else "cpu",
    device = device,
    algorithm = "nuts",
    compilation = "excluded"
  ))
}

peer <- function(opencl) {
  list(
    labels = if (opencl) "CmdStan OpenCL" else "CmdStan",
    absence = \(settings) absence(settings, opencl),
    commands = \(job) commands(job, opencl),
    collect = \(job) collect(job, opencl)
  )
}
