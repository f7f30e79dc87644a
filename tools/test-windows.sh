#!/bin/bash
# Cross-compiles the core with MinGW-w64 and runs its Catch2 tests under Wine, whose OpenCL.dll
# passes calls on to this machine's drivers. Arguments go to Catch2.
set -euo pipefail
cd "$(dirname "$0")/.."
. tools/debian.sh
install_packages "${build_packages[@]}" catch2 pocl-opencl-icd g++-mingw-w64-x86-64-posix wine wine64

# Only these headers: the rest of /usr/include is Linux's.
build=.build/windows
mkdir -p "$build/include"
cp -rp /usr/include/CL /usr/include/catch2 "$build/include"

# Linked straight to the DLL, as configure.win links to a graphics driver's.
dll=$(dpkg -L libwine | grep 'x86_64-windows/opencl\.dll$')
make -s -f tests/cpp/Makefile BUILD="$build" CXX=x86_64-w64-mingw32-g++-posix \
  FLAGS="-O2 -isystem $build/include -Wa,-muse-unaligned-vector-move -DBAYESGPU_UNALIGNED_MOVES" \
  LIBS="-static -Wl,-Bdynamic $dll -Wl,-Bstatic"

# Wine's folder links to the whole file system, which R CMD build would follow from the checkout.
WINEPREFIX=$(mktemp -d)
export WINEPREFIX
trap 'rm -rf "$WINEPREFIX"' EXIT
WINEDEBUG=-all,err+module wine "$build/core-tests.exe" "$@"
