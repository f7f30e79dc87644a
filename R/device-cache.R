# What is kept on disk between sessions. docs/formats.md describes the files.
# Losing one only costs time.

max_cached_files <- 64

# A check may not write to the home folder.
uses_cache <- function() {
  allowed <- !under_r_cmd_check() || nzchar(Sys.getenv("R_USER_CACHE_DIR"))
  isTRUE(getOption("bayesgpu.cache", allowed))
}

cache_folder <- function(name) {
  file.path(tools::R_user_dir("bayesgpu", "cache"), name)
}

# Other processes see the whole file or none. Those least recently used go.
write_to_cache <- function(path, bytes) {
  folder <- dirname(path)
  dir.create(folder, showWarnings = FALSE, recursive = TRUE, mode = "0700")
  partial <- tempfile("partial", folder)
  on.exit(unlink(partial))
  attempt({
    writeBin(bytes, partial)
    file.rename(partial, path)
  })
  files <- list.files(folder, "^(partial)?[0-9a-f]+$", full.names = TRUE)
  newest <- order(file.mtime(files), decreasing = TRUE)
  unlink(files[newest[-seq_len(max_cached_files)]], expand = FALSE)
}
