# shellcheck shell=bash
# Installing what the scripts here need, on Debian or Ubuntu.

# shellcheck disable=SC2034
build_packages=(
  r-base-dev r-cran-{cli,codetools,generics,posterior,rcpp,rcppeigen,rstantools,tibble}
  ocl-icd-opencl-dev opencl-clhpp-headers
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

export MAKEFLAGS=${MAKEFLAGS:--j$(nproc)}
