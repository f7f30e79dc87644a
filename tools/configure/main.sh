#!/bin/sh
# What configure and configure.win do: main.sh MAKEVARS [OPTION]...
set -u

makevars=$1
shift

use_opencl=${BAYESGPU_OPENCL:-yes}
may_download=${BAYESGPU_DOWNLOAD:-yes}
given_include=${BAYESGPU_OPENCL_INCLUDE:-}
given_library=${BAYESGPU_OPENCL_LIB:-}

usage() {
  cat <<'END'
Option                      Environment variable
--with-opencl-include=DIR   BAYESGPU_OPENCL_INCLUDE=DIR  the folder that holds CL/opencl.hpp
--with-opencl-lib=PATH      BAYESGPU_OPENCL_LIB=PATH     the OpenCL library, or its folder
--without-opencl            BAYESGPU_OPENCL=no           build for the CPU only
--disable-download          BAYESGPU_DOWNLOAD=no         never download Khronos's headers
                            BAYESGPU_HEADERS_URL=URL     a mirror to download them from
END
}

say() { printf 'bayesgpu: %s\n' "$*"; }

fail() {
  say "ERROR: $*" >&2
  exit 1
}

# give_up CAUSE PROBLEM: the build is for the CPU only. opencl_remedy() has advice for each cause.
give_up() { cause=$1 problem=$2; }

for option in "$@"; do
  case $option in
    --with-opencl-include=*) given_include=${option#*=} ;;
    --with-opencl-lib=*) given_library=${option#*=} ;;
    --without-opencl) use_opencl=no ;;
    --disable-download) may_download=no ;;
    --help) usage && exit 0 ;;
    # Some builds of R pass these to every package.
    --host=* | --build=*) ;;
    *) usage >&2 && fail "unknown option $option" ;;
  esac
done

is_off() {
  case $1 in
    [Nn][Oo] | [Ff][Aa][Ll][Ss][Ee] | [Oo][Ff][Ff] | 0) return 0 ;;
    *) return 1 ;;
  esac
}

R_HOME=${R_HOME:-$(R RHOME)}
r_config() { "$R_HOME/bin/R" CMD config "$1" 2>/dev/null; }
rscript() { "$R_HOME/bin/Rscript" --vanilla "$@"; }

if [ "$(rscript -e 'cat(.Machine[["sizeof.pointer"]])')" = 4 ]; then
  fail "this is a 32-bit R, and bayesgpu needs a 64-bit one."
fi

case $(uname -s) in
  MINGW* | MSYS* | CYGWIN*) system=windows ;;
  Darwin) system=macos ;;
  *) system=unix ;;
esac

# Every fixed path is looked up under this folder, so that tests can supply a made-up machine.
root=${BAYESGPU_SEARCH_ROOT:-}

# In the build folder, because programs may not be allowed to run from /tmp.
work=./configure-work
rm -rf "$work"
mkdir "$work" || fail "cannot write to the build folder."
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

. tools/configure/places.sh
. tools/configure/probes.sh
. tools/configure/search.sh
. tools/configure/download.sh
. tools/configure/output.sh

check_compiler || fail "R's C++17 compiler does not work. $(compiler_remedy)
$(head -n 5 "$work/log")"

library='' library_flags='' headers='' cause='' problem=''
rm -rf khronos
if is_off "$use_opencl"; then
  give_up opencl_off "OpenCL was turned off"
elif ! find_library; then
  if [ -n "$given_include$given_library" ]; then
    fail "no OpenCL library that links and loads was found${given_library:+ at $given_library}.
$(head -n 5 "$work/log")"
  fi
  give_up no_library "no OpenCL library was found"
elif find_headers; then
  :
elif [ -n "$given_include" ]; then
  fail "$given_include holds no CL/opencl.hpp that compiles. Leave the setting out to search.
$(head -n 5 "$work/log")"
elif is_off "$may_download"; then
  give_up download_off "no usable OpenCL headers were found, and their download is turned off"
else
  download_headers
fi

if [ -z "$problem" ]; then
  say "OpenCL library: $library"
  say "OpenCL headers: $headers"
else
  rm -rf khronos
  say "building for the CPU only: $problem."
  [ "$cause" = opencl_off ] || say "to use a GPU, $(opencl_remedy)"
fi
write_makevars
write_build_record
