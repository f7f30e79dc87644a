#!/bin/bash
# Compiles every kernel to machine code for cards that the tests cannot run on: AMD's gfx906 and
# gfx1030, and NVIDIA's Kepler (sm_35, sm_37).
# shellcheck disable=SC2317
cd "$(dirname "$0")/../inst/kernels" || exit
. ../../tests/report.sh
assembly=$(mktemp)
trap 'rm -f "$assembly"' EXIT

# Clang 14 cannot read Debian 12's ROCm bitcode.
clang=${CLANG:-clang-15}
rocm=$(dirname "$(dpkg -L rocm-device-libs | grep '/ocml\.bc$')")
libclc=$(find /usr/lib/clc -name 'nvptx64--nvidiacl.bc')

# compile TARGET FAMILY SINGLE GROUP TILE_ROWS SLOTS WEIGHTED
compile() {
  case $1 in
    gfx*) flags=(-target amdgcn-amd-amdhsa "-mcpu=$1" "--rocm-device-lib-path=$rocm") ;;
    sm_*) flags=(-target nvptx64-nvidia-nvcl "-march=$1" -Xclang -mlink-builtin-bitcode -Xclang "$libclc" -Wno-linker-warnings) ;;
  esac
  cat precision.cl row_terms.cl "$2" sweep.cl curvature.cl total.cl |
    "$clang" -x cl -cl-std=CL1.2 -O2 -Wall -Wextra -Wdouble-promotion -Werror -Wno-unused-function \
      "${flags[@]}" -S \
      -DSINGLE="$3" -DGROUP="$4" -DTILE_ROWS="$5" -DSLOTS="$6" -DWEIGHTED="$7" -DBLOCK=32 \
      -o "$assembly" -
  for kernel in sweep row_curvature curvature_blocks total; do
    grep -Eq "(\.amdhsa_kernel|\.entry) $kernel\b" "$assembly"
  done
  # Every built-in function must have been found, and a float program must hold no double.
  if grep -Eq '^\.extern|@(got)?pcrel|@rel32' "$assembly"; then echo "unresolved calls" && false; fi
  if [ "$3" = 1 ] && grep -Eq '(fma|mul|add)[._a-z]*f64' "$assembly"; then echo "doubles" && false; fi
}

for target in gfx906 gfx1030 sm_35 sm_37; do
  for family in families/*.cl; do
    for shape in "0 256 64 6 0" "1 256 4 8 1" "0 64 1 33 1" "1 64 16 1 0"; do
      # shellcheck disable=SC2086
      check "$target $family $shape" compile "$target" "$family" $shape
    done
  done
done
finish
