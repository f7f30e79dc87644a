# shellcheck shell=bash disable=SC2034,SC2154
# Made-up machines for configure: a folder that stands for "/", and an R whose compiler is the real
# one with this machine's own OpenCL hidden from it.

real_compiler=$(R CMD config CXX17)
real_rscript=$(R RHOME)/bin/Rscript
# Any headers that compile will do. Distributions patch them, so they say nothing about checksums.
system_headers=/usr/include/CL

# A library with OpenCL's symbols and nothing behind them.
build_stub() {
  nm -D --defined-only "$($real_compiler -print-file-name=libOpenCL.so)" |
    sed -n 's/.* T \(cl[A-Za-z0-9]*\).*/int \1(void) { return 0; }/p' >"$scratch/stub.c"
  cc -shared -fPIC -Wl,-soname,libOpenCL.so.1 "$scratch/stub.c" -o "$scratch/stub.so"
}

script() {
  mkdir -p "$(dirname "$1")"
  printf '#!/bin/bash\n%s\n' "$2" >"$1"
  chmod +x "$1"
}

# new_machine [UNAME]: sets $root, and moves to a fresh copy of the package.
new_machine() {
  machine=$(mktemp -d "$scratch/machine.XXXX")
  root="$machine/the root"
  mkdir -p "$root" "$machine/hidden/CL" "$machine/my package"
  for header in opencl.hpp opencl.h cl.h; do echo '#error hidden' >"$machine/hidden/CL/$header"; done
  echo 'not a library' >"$machine/hidden/libOpenCL.so"

  script "$machine/bin/uname" "echo ${1:-Linux}"
  script "$machine/bin/pkg-config" "cat '$machine/pkg-config'/\$2\$1"
  script "$machine/bin/c++" "
    arguments=()
    for argument; do
      case \$argument in
        -framework) ;;
        OpenCL) arguments+=('$root/OpenCL.framework/OpenCL') ;;
        *) arguments+=(\"\$argument\") ;;
      esac
    done
    exec $real_compiler \"\${arguments[@]}\" -isystem '$root/default' -isystem '$machine/hidden' \
      -L'$root/default' -L'$machine/hidden'"
  script "$machine/R/bin/R" "
    case \$3 in
      CXX17) echo '$machine/bin/c++' ;;
      CXX17STD) echo -std=gnu++17 ;;
      R_TOOLS_SOFT) echo '$root/c/rtools45/x86_64-w64-mingw32.static.posix' ;;
    esac"
  # The real R must not see the made-up uname.
  script "$machine/R/bin/Rscript" "R_HOME= PATH='$PATH' exec '$real_rscript' \"\$@\""

  (cd "$repository" && copy_sources "$machine/my package")
  cd "$machine/my package" || return
}

library_at() { mkdir -p "$(dirname "$root/$1")" && cp "$scratch/stub.so" "$root/$1"; }
c_headers_in() { mkdir -p "$root/$1/CL" && cp "$system_headers"/*.h "$root/$1/CL"; }
bindings_in() { mkdir -p "$root/$1/CL" && cp "$system_headers/opencl.hpp" "$root/$1/CL/${2:-opencl.hpp}"; }
headers_in() { c_headers_in "$1" && bindings_in "$1"; }

# A stand-in for the download site, at $mirror, which this copy of the package trusts.
make_mirror() {
  mirror=file://$machine/mirror
  while read -r _ path; do
    install -D "$system_headers/${path##*/}" "$machine/mirror/$path"
  done <tools/configure/khronos.sha256
  trust_mirror
}

trust_mirror() {
  (cd "$machine/mirror" && find OpenCL-* -type f -exec sha256sum {} +) >tools/configure/khronos.sha256
}

# download_does CODE: this R code runs in place of the download, so that no site is asked.
download_does() { printf '%s\n' "$1" >tools/configure/download.R; }

# configure [VARIABLE=VALUE]... SCRIPT [OPTION]...: its output goes to $said. Unless a test names a
# mirror, the download is pointed at one that is not there.
configure() {
  said=$machine/said
  env -i PATH="$machine/bin:$PATH" R_HOME="$machine/R" BAYESGPU_SEARCH_ROOT="$root" \
    BAYESGPU_HEADERS_URL="file://$machine/nowhere" "$@" >"$said" 2>&1
}

refused() { if configure "$@"; then echo "It succeeded:" && cat "$said" && false; fi; }

found_library() { has "$said" "OpenCL library: $root/$1"; }
found_headers() { has "$said" "OpenCL headers: $root/$1"; }

is_cpu_only() {
  has "$said" "building for the CPU only: $1"
  cat src/Makevars src/Makevars.win >"$machine/flags" 2>/dev/null || true
  has "$machine/flags" opencl/absent.cpp
  lacks "$machine/flags" opencl/slice.cpp
  [ ! -e khronos ]
}

# advises TEXT...: both in the output and in the record that check_gpu_toolchain() reads.
advises() {
  grep 'to use a GPU' "$said" >"$machine/advice"
  grep '^Remedy: ' inst/build.dcf >"$machine/remedy"
  for text; do
    has "$machine/advice" "$text"
    has "$machine/remedy" "$text"
  done
}
