#!/bin/bash
# Builds the package in place, and runs those of its R tests that are quick, on the CPU alone.
# tools/test.sh installs what this needs. An argument chooses other files: tools/test-quick.sh 'loo|groups'
set -euo pipefail
cd "$(dirname "$0")/.."
export NOT_CRAN=true BAYESGPU_QUICK=true MAKEFLAGS=${MAKEFLAGS:--j$(nproc)}
export R_LIBS=$PWD/.build/quick:$PWD/.build/cran${R_LIBS:+:$R_LIBS}
mkdir -p .build/quick
R CMD INSTALL --no-docs -l .build/quick .

slow='calibration|checkpoint|cluster|faults|heat|icd|nvblas|other-packages|pictures|placement'
slow+='|posteriors|gibbs|trial|program-store|reference|shard|split|toolchain'
Rscript -e 'arguments <- commandArgs(TRUE)
  testthat::test_dir(
    "tests/testthat",
    filter = arguments[[length(arguments)]],
    invert = length(arguments) == 1,
    package = "bayesgpu",
    load_package = "installed",
    reporter = "check"
  )' "$slow" "$@"
