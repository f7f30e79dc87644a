#!/bin/bash
# Installs the package as users do, away from the checkout, and fits the headline problem.
#   tests/install/run.sh TARBALL
# shellcheck disable=SC2317
repository=$(cd "$(dirname "$0")/../.." && pwd)
tarball=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
. "$repository/tests/report.sh"
. "$repository/tools/sources.sh"
cd "$scratch" || exit

# A short run: this is about the installation, and the sampler has its own tests.
fits_headline() {
  R_LIBS=$1 Rscript - "$1" <<'END'
stopifnot(dirname(find.package("bayesgpu")) == commandArgs(TRUE))
set.seed(1)
X <- matrix(rnorm(250000 * 20), ncol = 20)
y <- rbinom(250000, size = 1, prob = plogis(3 * X[, 1] - 2 * X[, 2] + 1))
fit <- bayesgpu::fit_logit_gpu(X, y, chains = 4, iter_sampling = 100)
stopifnot(abs(coef(fit) - c(1, 3, -2, rep(0, 18))) < 4 * summary(fit)$sd)
END
}

tarball_installs_without_a_warning_into_a_path_with_spaces() {
  library="$scratch/my library"
  mkdir "$library"
  Rscript -e 'arguments <- commandArgs(TRUE); options(warn = 2)' \
    -e 'install.packages(arguments[1], arguments[2], repos = NULL, type = "source")' \
    "$tarball" "$library" >log 2>&1 || { cat log && false; }
  has log "OpenCL library:"
  lacks log "warning:"
  lacks log "Warning"
  fits_headline "$library"
  R_LIBS=$library Rscript -e 'bayesgpu::fit_logit_gpu(1:4, c(0, 1, 0, 1), device = "opencl")'
}

# The working tree is committed to a scratch repository, so that this tests what is here now.
git_url_installs_and_works_without_opencl() {
  library=$scratch/cpu-only
  mkdir "$library"
  (cd "$repository" && copy_sources "$scratch/bayesgpu.git")
  git -C bayesgpu.git init -q
  git -C bayesgpu.git add -A
  git -C bayesgpu.git -c user.name=test -c user.email=test commit -qm test
  BAYESGPU_OPENCL=no R_LIBS=$library Rscript -e \
    'remotes::install_git(commandArgs(TRUE), git = "external", dependencies = FALSE, force = TRUE)' \
    "file://$scratch/bayesgpu.git" >log 2>&1 || { cat log && false; }
  has log "building for the CPU only"
  ldd "$library/bayesgpu/libs/bayesgpu.so" >links
  lacks links OpenCL
  fits_headline "$library" >log 2>&1 || { cat log && false; }
  has log "Using the CPU: bayesgpu was built without OpenCL"
  R_LIBS=$library Rscript -e 'bayesgpu::check_gpu_toolchain(); bayesgpu::gpu_devices()' >log
  has log "without OpenCL, as OpenCL was turned off"
}

for name in tarball_installs_without_a_warning_into_a_path_with_spaces \
  git_url_installs_and_works_without_opencl; do
  check "$name" "$name"
done
finish
