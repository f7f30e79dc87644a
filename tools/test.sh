#!/bin/bash
# Installs what the tests need on Debian or Ubuntu, then runs every test and linter.
# Logs go to .build/logs, and are shown for what fails.
# shellcheck disable=SC2016,SC2317
set -uo pipefail
cd "$(dirname "$0")/.." || exit
. tools/debian.sh
. tools/sources.sh
install_packages "${build_packages[@]}" ccache git pocl-opencl-icd oclgrind catch2 pandoc qpdf \
  clang-15 clang-format clang-tidy libclc-15 rocm-device-libs shellcheck devscripts \
  r-cran-{bit64,data.table,haven,knitr,lintr,mass,matrix,remotes,rmarkdown} \
  r-cran-{aer,bayesplot,broom,emmeans,ggplot2,lme4,loo,survival,testthat,withr} \
  r-cran-{backports,checkmate,coda,formula,gridextra,mice,spdata,survey} || exit
install_from_cran || exit

build=$PWD/.build
rm -rf "$build"/{logs,check,package,library}
mkdir -p "$build"/{logs,check,library}
if ! command -v actionlint >/dev/null && command -v micromamba >/dev/null; then
  [ -d "$build/actionlint" ] || micromamba create -y -q -p "$build/actionlint" -c conda-forge actionlint
  PATH=$PATH:$build/actionlint/bin
fi
export POCL_CACHE_DIR=$build/pocl LC_ALL=C.UTF-8
# The package is built several times over, in different folders. Debugging data would double the time.
echo 'CXX17FLAGS := $(filter-out -g -ffile-prefix-map=%,$(CXX17FLAGS))' >"$build/Makevars"
export R_MAKEVARS_USER=$build/Makevars
export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=$build/ccache CCACHE_NOHASHDIR=1
export BAYESGPU_REFERENCE=${BAYESGPU_REFERENCE:-$PWD/../shared/reference}

# Each stage ends its output with "N passed, N failed", or counts as one test.

catch2() {
  "$@" --reporter xml --out "$build/logs/catch2.xml"
  local status=$?
  [ "$status" -eq 0 ] || cat "$build/logs/catch2.xml"
  sed -n 's/.*OverallResultsCases successes="\([0-9]*\)" failures="\([0-9]*\)".*/\1 passed, \2 failed/p' \
    "$build/logs/catch2.xml" | tail -n 1
  return "$status"
}

package() {
  copy_sources "$build/package" && R CMD INSTALL -l "$build/library" "$build/package" &&
    echo "1 passed, 0 failed"
}

core() {
  make -s -f tests/cpp/Makefile BUILD=.build/core FLAGS=-O1 UNITY=1 PACKAGE=.build/package &&
    catch2 .build/core/core-tests.exe
}

# Catch2's own code is slow to compile, and is not ours to sanitize.
sanitizers() {
  mkdir -p .build/sanitized/tests/cpp && cp .build/{core,sanitized}/tests/cpp/main.o
  make -s -f tests/cpp/Makefile BUILD=.build/sanitized UNITY=1 \
    FLAGS="-O0 -fsanitize=address,undefined -fno-sanitize-recover=all" &&
    ASAN_OPTIONS=use_sigaltstack=0 LSAN_OPTIONS=suppressions=tests/cpp/leaks.txt \
      catch2 .build/sanitized/core-tests.exe '~[slow]'
}

# Oclgrind exits 0 whatever it finds, so its log must be empty. It cannot run what LLVM leaves of an
# inlined function that returns a struct.
races() {
  local log=$build/logs/oclgrind.txt
  catch2 oclgrind --data-races --uniform-writes --check-api --local-mem-size 32768 --log "$log" \
    --build-options -fno-inline .build/core/core-tests.exe '[kernels]' || return
  [ -f "$log" ] && [ ! -s "$log" ] && return
  head -n 40 "$log"
  return 1
}

# Debian has no build of it, and too old a one of what it needs. Optimising those takes minutes.
marginaleffects() {
  mkdir -p "$build/cran"
  printf '%s = -O0\n' C{,XX,XX11,XX14,XX17}FLAGS >"$build/cran/Makevars"
  R_LIBS=$build/cran R_MAKEVARS_USER=$build/cran/Makevars timeout 300 Rscript -e '
    missing <- setdiff(c("collapse", "marginaleffects"), dir(.libPaths()[[1]]))
    install.packages(missing, INSTALL_opts = c("--no-byte-compile", "--no-docs"))' \
    >"$build/logs/marginaleffects.txt" 2>&1
  [ -d "$build/cran/marginaleffects" ] || echo "SKIPPED: marginaleffects did not install"
}

r_check() (
  export R_LIBS=$build/cran
  copy_sources "$build/check/bayesgpu"
  cd "$build/check" || exit
  mkdir -p repository/src/contrib && touch repository/src/contrib/PACKAGES
  echo "options(repos = c(CRAN = 'file://$PWD/repository'))" >Rprofile
  export R_PROFILE_USER=$PWD/Rprofile NOT_CRAN=true
  export _R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false
  # This runs the vignettes, so the check need not.
  R CMD build bayesgpu || { touch built && exit 1; }
  touch built
  R CMD check --as-cran --no-manual --no-vignettes bayesgpu_*.tar.gz
  status=$?
  grep -Eq '^Status:.*(ERROR|WARNING)' bayesgpu.Rcheck/00check.log && status=1
  [ "$status" -eq 0 ] || tail -n 100 bayesgpu.Rcheck/00install.out
  cat bayesgpu.Rcheck/tests/testthat.Rout*
  sed -n 's/^\[ FAIL \([0-9]*\) .* PASS \([0-9]*\) \]/\2 passed, \1 failed/p' \
    bayesgpu.Rcheck/tests/testthat.Rout* | tail -n 1
  exit "$status"
)

lint() { R_LIBS=$build/library tools/lint.sh; }
install() {
  until [ -e "$build/check/built" ]; do sleep 1; done
  tests/install/run.sh "$build"/check/bayesgpu_*.tar.gz
}
configure() { tests/configure/run.sh; }
kernels() { tools/compile-kernels.sh; }

stage() {
  local log=$build/logs/$1.log start=$SECONDS status good=0 bad=0
  "$1" >"$log" 2>&1
  status=$?
  read -r good _ bad _ < <(grep -E '^[0-9]+ passed, [0-9]+ failed$' "$log" | tail -n 1)
  [ "$status" -eq 0 ] && [ "${good:-0}" -gt 0 ] || [ "${bad:-0}" -gt 0 ] || bad=1
  echo "${good:-0} ${bad:-0}" >"$build/logs/$1.count"
  if [ "${bad:-0}" -gt 0 ]; then cat "$log"; else grep -E '^(SKIPPED|Status:|\[ FAIL)' "$log" | uniq; fi
  echo "$1: ${good:-0} ok, ${bad:-0} not ok, in $((SECONDS - start)) s"
}

marginaleffects &
stage package
wait

# R's check is the longest chain, so the other stages give way to it.
stage r_check &
(
  renice -n 10 -p "$BASHPID" >/dev/null
  for name in lint install kernels; do stage "$name"; done &
  for name in core races sanitizers configure; do stage "$name"; done
  wait
) &
wait

cat "$build"/logs/*.count |
  awk '{ good += $1; bad += $2 } END { print good " passed, " bad " failed"; exit bad > 0 }'
