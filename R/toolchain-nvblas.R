#' Run R's own matrix products on an NVIDIA GPU
#'
#' Writes a configuration for NVBLAS, which comes with the CUDA toolkit, and
#' launchers that start R with it. In an R started that way, `%*%`,
#' `crossprod()` and `tcrossprod()` of large matrices run on the GPU, with no
#' change to the code. Matrix-vector products, small products and matrices that
#' hold `NA` stay on R's usual BLAS. Fits do not need this. It works on Linux
#' only.
#'
#' @param dir The folder to write `nvblas.conf`, `R` and `Rscript` to. It is
#'   created if need be, and nothing outside it is changed. Files of those names
#'   are replaced only if this function wrote them.
#' @return Invisibly, the paths of the three files, named `config`, `R` and
#'   `Rscript`.
#' @seealso [check_gpu_toolchain()] says whether NVBLAS is active.
#' @examples
#' \dontrun{
#' # This needs the CUDA toolkit. Afterwards, start R as ~/nvblas/R.
#' use_nvblas("~/nvblas")
#' }
#' @export
use_nvblas <- function(dir) {
  if (missing(dir) || !is_string(dir)) {
    abort_argument("dir", "a folder's path", if (!missing(dir)) dir)
  }
  libraries <- nvblas_libraries()
  check_nvblas_folder(dir)
  paths <- file.path(normalizePath(dir), nvblas_files)
  names(paths) <- names(nvblas_files)
  writeLines(
    c(
      nvblas_mark,
      paste("NVBLAS_CPU_BLAS_LIB", libraries$blas),
      "NVBLAS_GPU_LIST ALL0",
      "NVBLAS_AUTOPIN_MEM_ENABLED"
    ),
    paths[["config"]]
  )
  Sys.chmod(paths[["config"]], "644")
  for (program in c("R", "Rscript")) {
    writeLines(
      nvblas_launcher(program, libraries$nvblas, paths[["config"]]),
      paths[[program]]
    )
    Sys.chmod(paths[[program]], "755")
  }
  inform(
    "nvblas",
    "Start R as {r}, or run scripts with {rscript}.",
    r = paths[["R"]],
    rscript = paths[["Rscript"]]
  )
  invisible(paths)
}

nvblas_files <- c(config = "nvblas.conf", R = "R", Rscript = "Rscript")
nvblas_mark <- "# Written by bayesgpu::use_nvblas()."

# The files mapped into this process, on Linux.
mapped_files <- function() {
  maps <- "/proc/self/maps"
  lines <- if (file.exists(maps)) readLines(maps)
  unique(sub("^[^/]*", "", grep("/", lines, value = TRUE, fixed = TRUE)))
}

nvblas_is_active <- function() {
  any(grepl("^libnvblas", basename(mapped_files())))
}

# The file that R's calls go to, after every link and alternative. Under NVBLAS
# R reports NVBLAS itself, and the real one is among the loaded libraries.
r_blas <- function() {
  loaded <- mapped_files()
  pattern <- "^lib(R|flexi|open)?blas[^/]*\\.so|^libmkl_rt|^libblis"
  found <- c(
    extSoftVersion()[["BLAS"]],
    loaded[grepl(pattern, basename(loaded))]
  )
  found <- found[file.exists(found) & !grepl("^libnvblas", basename(found))]
  if (length(found) > 0) normalizePath(found[[1]])
}

find_nvblas <- function() {
  toolkits <- c(cuda_toolkits(), Sys.getenv("CONDA_PREFIX", NA))
  folders <- c(
    outer(c("lib64", "lib"), toolkits[!is.na(toolkits)], \(x, y) {
      file.path(y, x)
    }),
    strsplit(Sys.getenv("LD_LIBRARY_PATH"), ":", fixed = TRUE)[[1]],
    system_path(c("usr/lib/x86_64-linux-gnu", "usr/lib64"))
  )
  for (folder in folders) {
    found <- list.files(folder, "^libnvblas\\.so[.0-9]*$", full.names = TRUE)
    if (any(file.exists(found))) {
      return(normalizePath(found[file.exists(found)][[1]]))
    }
  }
  NULL
}

nvblas_libraries <- function() {
  if (Sys.info()[["sysname"]] != "Linux") {
    abort("nvblas", "NVBLAS can be put under R only on Linux.")
  }
  libraries <- list(nvblas = find_nvblas(), blas = r_blas())
  if (is.null(libraries$nvblas)) {
    abort(
      "nvblas",
      "NVBLAS (libnvblas.so) was not found.",
      "Install the CUDA toolkit's cuBLAS, or set CUDA_HOME to its folder."
    )
  }
  if (is.null(libraries$blas) || !grepl("\\.so", libraries$blas)) {
    abort(
      "nvblas",
      "This R has its BLAS built in, so NVBLAS cannot replace it."
    )
  }
  libraries
}

check_nvblas_folder <- function(dir) {
  dir.create(dir, showWarnings = FALSE, recursive = TRUE)
  if (!dir.exists(dir) || file.access(dir, 2) != 0) {
    abort_argument("dir", "a folder that you may write to", dir)
  }
  is_ours <- function(path) {
    !dir.exists(path) &&
      !nzchar(Sys.readlink(path)) &&
      nvblas_mark %in% readLines(path, 2, warn = FALSE)
  }
  present <- intersect(nvblas_files, list.files(dir))
  foreign <- Filter(Negate(is_ours), file.path(dir, present))
  if (length(foreign) > 0) {
    abort_input(
      "{value_text(path)} is there already, and `use_nvblas()`
       did not write it.",
      "Choose another `dir`, or move that file.",
      path = foreign[[1]]
    )
  }
}

# LD_PRELOAD splits at spaces, so the library goes by name and its folder in
# LD_LIBRARY_PATH, where it also finds cuBLAS.
nvblas_launcher <- function(program, nvblas, config) {
  prepend <- function(name, value) {
    sprintf('export %1$s=%2$s"${%1$s:+:$%1$s}"', name, shQuote(value))
  }
  c(
    "#!/bin/sh",
    nvblas_mark,
    paste0("export NVBLAS_CONFIG_FILE=", shQuote(config)),
    prepend("LD_LIBRARY_PATH", dirname(nvblas)),
    prepend("LD_PRELOAD", basename(nvblas)),
    sprintf('exec %s "$@"', shQuote(file.path(R.home("bin"), program)))
  )
}
