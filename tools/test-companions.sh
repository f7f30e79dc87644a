#!/bin/bash
# Runs tests/companions with the current releases of other packages, on conda-forge's R. What needs a
# compiler comes built from there, and the rest from CRAN. Needs micromamba.
# Usage: tools/test-companions.sh [FOLDER]; a folder is kept, so that a second run is quick.
set -euo pipefail
cd "$(dirname "$0")/.."
. tools/sources.sh
prefix=${1:-$PWD/.build/companions}
[ -d "$prefix" ] || micromamba create -y -q -p "$prefix" -c conda-forge r-base=4.5 cxx-compiler make \
  r-{rcpp,rcppeigen,rcpparmadillo,rstantools,testthat,callr,jsonlite,mgcv,reformulas,lme4,mass} \
  r-{data.table,bayesplot,broom,collapse,dplyr,tidyr,matrixstats,mvtnorm,coda,stringr,knitr,ordinal}

in_conda() { MAKEFLAGS=-j$(nproc) micromamba run -p "$prefix" "$@"; }
in_conda Rscript -e '
  options(repos = commandArgs(TRUE))
  wanted <- c("posterior", "loo", "emmeans", "insight", "datawizard", "bayestestR", "parameters",
    "performance", "marginaleffects", "modelsummary", "tidybayes", "priorsense", "bridgesampling",
    "projpred")
  install.packages(setdiff(wanted, setdiff(dir(.Library), rownames(old.packages()))))
  print(installed.packages()[wanted, "Version"])' "$(Rscript -e 'cat(getOption("repos")[[1]])')"
rm -rf "$prefix/bayesgpu"
copy_sources "$prefix/bayesgpu"
in_conda R CMD INSTALL --configure-args=--without-opencl "$prefix/bayesgpu"
TESTTHAT_EDITION=3 in_conda Rscript -e 'testthat::test_dir("tests/companions")'
