# shellcheck shell=bash
# Installing what the scripts here need, on Debian or Ubuntu.

# shellcheck disable=SC2034
build_packages=(
  r-base-dev r-cran-{callr,cli,generics,jsonlite,matrix,mgcv,nlme,posterior,rcpp,rcppeigen,rdpack,rlang}
  r-cran-{rstantools,tibble,utf8} ocl-icd-opencl-dev opencl-clhpp-headers
)

as_root() { if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi; }

install_packages() {
  local missing=() package
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  [ "${#missing[@]}" -eq 0 ] && return
  echo "Installing ${missing[*]}"
  # One unreachable source fails the update, and need not stop the installation.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Debian 12 has no reformulas. R uses a personal library once it exists, so this needs no root.
install_from_cran() {
  Rscript -e 'if (file.access(.libPaths()[1], 2) != 0) {
    invisible(dir.create(Sys.getenv("R_LIBS_USER"), showWarnings = FALSE, recursive = TRUE))
  }'
  Rscript -e 'if (!nzchar(system.file(package = "reformulas"))) {
    install.packages("reformulas", quiet = TRUE)
  }
  invisible(loadNamespace("reformulas"))'
}

export MAKEFLAGS=${MAKEFLAGS:--j$(nproc)}
