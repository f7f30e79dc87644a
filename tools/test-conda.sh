#!/bin/bash
# Installs the package on conda-forge's current R, with conda's own compiler and OpenCL loader, and
# runs the installation and R tests there. Needs micromamba, and PoCL or a GPU.
set -euo pipefail
cd "$(dirname "$0")/.."
. tools/sources.sh
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/conda
micromamba create -y -q -p "$prefix" -c conda-forge r-base cxx-compiler make \
  ocl-icd r-{rcpp,rcppeigen,posterior,rstantools,cli,remotes,testthat,withr,callr,jsonlite,bit64,matrix} \
  r-{nlme,reformulas,lme4} \
  r-{codetools,generics,tibble,data.table,mass,loo,bayesplot,emmeans,coda,broom,marginaleffects,collapse}

in_conda() { MAKEFLAGS=-j$(nproc) micromamba run -p "$prefix" "$@"; }
in_conda R --version | sed -n 1p
copy_sources "$prefix/bayesgpu"
(cd "$prefix" && in_conda R CMD build --no-build-vignettes bayesgpu)
in_conda bash tests/install/run.sh "$prefix"/bayesgpu_*.tar.gz
in_conda R CMD INSTALL "$prefix"/bayesgpu_*.tar.gz
NOT_CRAN=true in_conda Rscript -e \
  'testthat::test_dir("tests/testthat", package = "bayesgpu", load_package = "installed")'
