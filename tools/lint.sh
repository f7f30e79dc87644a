#!/bin/bash
# Every linter, over all code. lintr needs the package installed, to know its functions.
# shellcheck disable=SC2317
cd "$(dirname "$0")/.." || exit
. tests/report.sh

files() { git ls-files -co --exclude-standard "$@" | grep -v RcppExports; }

formatted() { files '*.cpp' '*.h' '*.cl' | xargs clang-format --dry-run --Werror; }

# The headers that configure would write.
mkdir -p .build/lint/generated
for header in list code; do
  tools/configure/families.sh "$header" >".build/lint/generated/family_$header.h"
done

include() { Rscript -e "cat(system.file('include', package = '$1'))"; }
flags=(
  -std=gnu++17 -Wall -Wextra -Wpedantic -I.build/lint -Isrc -Iinst/kernels -isystem "$(include Rcpp)"
  -isystem "$(include RcppEigen)" -isystem "$(Rscript -e 'cat(R.home("include"))')"
)

# The checks spend their time in the standard headers, so they take a folder's files together. The
# path analysis would take minutes more; the sanitizers run the code instead.
tidy_jobs() {
  local folder
  for folder in $(files 'src/*.cpp' 'tests/cpp/*.cpp' 'bench/*.cpp' | xargs dirname | sort -u); do
    files ":(glob)$folder/*.cpp" | grep -Ev '/(main|absent)\.cpp' |
      sed '1s/$/ --checks=-clang-analyzer-*,-bugprone-suspicious-include --/; 2,$s/^/-include /' | xargs
  done
  echo src/opencl/absent.cpp --
}

tidy() {
  tidy_jobs | while read -r job; do echo "$job ${flags[*]}"; done |
    xargs -P "$(nproc)" -L 1 clang-tidy --quiet 2> >(grep -v 'generated\.$' >&2)
}

# tests/cpp/Makefile builds all the other sources with warnings as errors.
bindings_compile_cleanly() {
  files ':(glob)src/*.cpp' 'bench/*.cpp' src/opencl/absent.cpp |
    xargs g++ -fsyntax-only -Wshadow -Wconversion -Werror "${flags[@]}"
}

lint_r() {
  files '*.R' '*.Rmd' | xargs Rscript -e '
    for (package in c("bayesgpu", "testthat")) library(package, character.only = TRUE)
    shared <- attach(NULL, name = "shared by tests and benchmarks")
    for (file in Sys.glob(c("tests/testthat/helper*", "bench/common.R"))) sys.source(file, shared)
    lints <- unlist(lapply(commandArgs(TRUE), lintr::lint), recursive = FALSE)
    for (lint in lints) print(lint)
    quit(status = length(lints) > 0)'
}

# R takes the later of two definitions without a word.
defined_once() { ! files 'R/*.R' | xargs grep -hoE '^[[:alnum:]_.]+ <-' | sort | uniq -d | grep .; }

lint_shell() { files '*.sh' configure configure.win cleanup cleanup.win .ci/run | xargs shellcheck -x -e SC1091; }

check clang-format formatted
check clang-tidy tidy
check warnings bindings_compile_cleanly
check lintr lint_r
check names defined_once
check shellcheck lint_shell
if command -v actionlint >/dev/null; then
  check actionlint actionlint
else
  echo "SKIPPED: actionlint is not installed"
fi
finish
