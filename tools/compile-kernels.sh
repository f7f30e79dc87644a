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

generated() (cd ../.. && tools/configure/families.sh "$1")
entries() { generated list | grep "BAYESGPU_$1" | grep -o 'ENTRY([a-z_0-9]*)' | tr '()' '  ' | cut -d ' ' -f 2; }
mapfile -t families < <(generated code | cut -s -d '"' -f 2)

# As composition_macros() in src/likelihood/composition.cpp.
composition_macros() {
  echo '-DBASE(c,name)=BASE_##name'
  echo '-DCOMPOSITION={2,1,3,0,{0,1,-1,2,-1},{-1,-1,0,-1,1},{1,1,1,1,1},{-1,-1,-1,-1,-1},0,1,2,3,-1,1}'
  paste -d = <(printf -- '-DBASE_%s\n' density shared tabulated tail shift inverse_link mean outcome positive_outcome) \
    <(generated list | grep BAYESGPU_BASES | grep -o "ENTRY($1,[^)]*" | cut -d '(' -f 2 | tr -d ' ' | tr , '\n')
}

# compile TARGET FUNCTION LAYOUT SINGLE GROUP NARROW SLOTS EXTRAS
# For the layout "gibbs", NARROW says whether the rows are in single precision. An EXTRAS of 2 asks
# for a composite family with every part.
compile() {
  case $1 in
    gfx*) flags=(-target amdgcn-amd-amdhsa "-mcpu=$1" "--rocm-device-lib-path=$rocm") ;;
    sm_*) flags=(-target nvptx64-nvidia-nvcl "-march=$1" -Xclang -mlink-builtin-bitcode -Xclang "$libclc" -Wno-linker-warnings) ;;
  esac
  case $3 in
    fused) files=(sweep.cl values.cl dense.cl) ;;
    dense) files=(staged.cl dense.cl dense_gradient.cl) ;;
    sparse) files=(staged.cl sparse.cl) ;;
  esac
  files=(tally.cl row_curvature.cl total.cl "${files[@]}")
  series=()
  if [ "$3" = pointwise ]; then
    series=(series/device.cl) files=(series/{order,pareto,reduce}.cl pointwise.cl)
    if [ "$4" = 0 ]; then series+=(series/random.cl) flags+=(-DOUTCOMES); fi
    if entries TABULATED | grep -qx "$2"; then flags+=("-DTABULATED=$2_tabulated"); fi
    if grep -q " ${2%_*}_mean(" "families/${2%_*}.cl"; then flags+=("-DMEAN=${2%_*}_mean"); fi
  fi
  if [ "$3" = gibbs ]; then
    files=(gibbs/{layout,chain,priors,own,head,levels,scales}.cl) flags+=("-DROWS_SINGLE=$6")
    if entries TABULATED | grep -qx "$2"; then flags+=("-DTABULATED=$2_tabulated"); fi
    if entries SHARED_TERMS | grep -qx "${2%_*}_shared"; then flags+=("-DSHARED=${2%_*}_shared"); fi
  fi
  case $2 in
    categorical*) shape=(-DPREDICTORS=3 -DAUXILIARIES=0 -DORDINAL=0 -DLEVELS=4) ;;
    cumulative*) shape=(-DPREDICTORS=1 -DAUXILIARIES=4 -DORDINAL=1 -DLEVELS=5) ;;
    *) shape=(-DPREDICTORS=1 "-DAUXILIARIES=$((2 * $8))" -DORDINAL=0 -DLEVELS=0 "-DINVERSE_LINK=${2##*_}_mean" "-DOUTCOME=${2%_*}_outcome") ;;
  esac
  composite=()
  if [ "$8" = 2 ]; then
    shape=(-DPREDICTORS=3 -DAUXILIARIES=2 -DORDINAL=0 -DLEVELS=0 -DFIELDS=4 -DCOMPOSITE=1)
    composite=(composition.cl composite.cl)
    mapfile -t -O "${#shape[@]}" shape < <(composition_macros "$2")
  else
    shape+=(-DFIELDS=0 -DCOMPOSITE=0)
  fi
  # A float program must build for a device that has no doubles.
  if [ "$4" = 1 ]; then flags+=(-cl-single-precision-constant -Xclang -cl-ext=-cl_khr_fp64); fi
  files=(precision.cl "${series[@]}" "${families[@]}" "${composite[@]}" "${files[@]}")
  cat "${files[@]}" |
    "$clang" -x cl -cl-std=CL1.2 -O2 -Wall -Wextra -Wdouble-promotion -Werror -Wno-unused-function \
      -Wno-unused-parameter "${flags[@]}" "${shape[@]}" -S -DROW_TERMS="$2" -DSINGLE="$4" -DGROUP="$5" \
      -DNARROW="$6" -DSLOTS="$7" -DBLOCK=32 -o "$assembly" -
  sed -n 's/^KERNEL \([a-z_]*\).*/\1/p' "${files[@]}" | while read -r kernel; do
    if [ "$4 $kernel" = "1 draw_outcomes" ]; then continue; fi
    if [[ $2 = categorical* && $kernel =~ ^(row_values|sum_lines)$ ]]; then continue; fi
    grep -Eq "(\.amdhsa_kernel|\.entry) $kernel\b" "$assembly"
  done
  # Every built-in function must have been found, and a float program must hold no double.
  if grep -Eq '^\.extern|@(got)?pcrel' "$assembly"; then echo "unresolved calls" && false; fi
  grep -Eo '[A-Za-z_0-9.]+@rel32' "$assembly" | cut -d @ -f 1 | sort -u | while read -r called; do
    grep -q "^$called:" "$assembly" || { echo "unresolved call of $called" && false; }
  done
  if [ "$4" = 1 ] && grep -Eq '(fma|mul|add)[._a-z]*f64' "$assembly"; then echo "doubles" && false; fi
}

programs=(
  "binomial_logit fused 0 256 1 6 0" "binomial_logit fused 1 256 0 8 0"
  "binomial_logit fused 0 64 0 32 0" "binomial_logit sparse 1 64 0 8 0"
  "categorical_logit dense 0 256 0 8 0" "categorical_logit sparse 1 256 0 8 0"
  "neg_binomial_2_log pointwise 0 32 0 1 1" "categorical_logit pointwise 0 32 0 1 0"
  "cumulative_logit pointwise 1 32 0 1 0" "neg_binomial_2_log gibbs 0 256 1 1 1"
)
targets=(gfx906 gfx1030 sm_35 sm_37)
for target in "${targets[@]}"; do
  for program in "${programs[@]}"; do
    # shellcheck disable=SC2086
    check "$target $program" compile "$target" $program
  done
done

# Each other family and link goes to one of AMD's in double, and one of NVIDIA's in single.
for function in $(entries ROW_TERMS); do
  check "gfx906 $function" compile gfx906 "$function" fused 0 256 1 6 1
  check "sm_35 $function" compile sm_35 "$function" fused 1 256 1 6 1
done
for family in $(entries OUTCOMES); do
  function=$(entries ROW_TERMS | grep -m 1 "^${family}_log$" || entries ROW_TERMS | grep -m 1 "^${family}_") || continue
  check "sm_35 $function pointwise" compile sm_35 "$function" pointwise 1 32 0 1 1
done
for function in student_identity neg_binomial_2_log gamma_log weibull_log beta_binomial_logit cox_log; do
  check "gfx906 composite $function" compile gfx906 "$function" dense 0 256 0 8 2
  check "sm_35 composite $function" compile sm_35 "$function" pointwise 1 32 0 1 2
done
finish
