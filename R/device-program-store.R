# Built OpenCL programs, kept on disk so that a new process need not compile.
# docs/formats.md describes the files. Losing one only costs time.

max_stored_programs <- 64
checksum_length <- 64

# The functions of `ProgramStore` in src/opencl/opencl_likelihood.h, or NULL.
program_store <- function() {
  if (isTRUE(getOption("bayesgpu.cache", !under_r_cmd_check()))) {
    list(load = load_program, save = save_program)
  }
}

program_folder <- function() {
  file.path(tools::R_user_dir("bayesgpu", "cache"), "programs")
}

program_path <- function(key) {
  file.path(program_folder(), cli::hash_raw_sha256(charToRaw(key)))
}

# It covers the key too, so a file is of no use under another name.
program_checksum <- function(key, binary) {
  charToRaw(cli::hash_raw_sha256(c(charToRaw(key), binary)))
}

# A driver may crash on a damaged binary, so it never sees one.
load_program <- function(key) {
  path <- program_path(key)
  bytes <- attempt(readBin(path, "raw", file.size(path)))
  head <- seq_len(checksum_length)
  binary <- as.raw(bytes[-head])
  if (!identical(bytes[head], program_checksum(key, binary))) {
    return(raw())
  }
  Sys.setFileTime(path, Sys.time())
  binary
}

# Other processes see the whole file or none. Those least recently used go.
save_program <- function(key, binary) {
  folder <- program_folder()
  dir.create(folder, showWarnings = FALSE, recursive = TRUE, mode = "0700")
  partial <- tempfile("partial", folder)
  on.exit(unlink(partial))
  attempt({
    writeBin(c(program_checksum(key, binary), binary), partial)
    file.rename(partial, program_path(key))
  })
  files <- list.files(folder, "^(partial)?[0-9a-f]+$", full.names = TRUE)
  newest <- order(file.mtime(files), decreasing = TRUE)
  unlink(files[newest[-seq_len(max_stored_programs)]], expand = FALSE)
}
