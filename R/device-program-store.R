# Built OpenCL programs, kept on disk so that a new process need not compile.

checksum_length <- 64

# The functions of `ProgramStore` in src/opencl/opencl_likelihood.h, or NULL.
program_store <- function() {
  if (uses_cache()) {
    list(load = load_program, save = save_program)
  }
}

program_path <- function(key) {
  file.path(cache_folder("programs"), cli::hash_raw_sha256(charToRaw(key)))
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

save_program <- function(key, binary) {
  write_to_cache(program_path(key), c(program_checksum(key, binary), binary))
}
