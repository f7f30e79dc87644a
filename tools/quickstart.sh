#!/bin/bash
# Installs bayesgpu and what it needs on Debian or Ubuntu, then fits the headline problem.
set -euo pipefail
cd "$(dirname "$0")/.."
. tools/debian.sh
install_packages "${build_packages[@]}"
install_from_cran
R CMD INSTALL --clean .

Rscript - <<'END'
library(bayesgpu)
n <- 250000
k <- 20
X <- matrix(rnorm(n * k), ncol = k)
y <- rbinom(n, size = 1, prob = plogis(3 * X[, 1] - 2 * X[, 2] + 1))
fit_logit_gpu(X, y, chains = 4)
END
