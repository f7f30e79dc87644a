#!/bin/bash
# Runs the core's whole Catch2 suite as built for other platforms, on Debian for x86-64.
# Usage: tools/test-platforms.sh [windows] [arm] [libcxx]; all three by default. Each takes long.
# shellcheck disable=SC2317
set -uo pipefail
cd "$(dirname "$0")/.." || exit
. tools/debian.sh
. tools/sources.sh
install_packages "${build_packages[@]}" catch2 git pocl-opencl-icd || exit
top=$PWD/.build/platforms
export POCL_CACHE_DIR=$top/pocl

# Only these headers: the rest of /usr/include is this machine's.
mkdir -p "$top/include"
cp -rp /usr/include/CL /usr/include/catch2 "$top/include"

# build PLATFORM COMPILER FLAGS LIBRARIES [SETTING]...
build() {
  make -s -f tests/cpp/Makefile BUILD=".build/platforms/$1" UNITY=1 CXX="$2" \
    FLAGS="-O2 -isystem '$top/include' $3" LIBS="$4" "${@:5}"
}

script() { { echo '#!/bin/bash' && cat; } >"$1" && chmod +x "$1"; }

# R does not run under Wine here, so a stand-in answers `R CMD config` as Rtools would.
make_rtools() {
  mkdir -p "$1/bin" "$1/include" "$1/c/Windows/System32"
  cp -rp /usr/include/CL "$1/include"
  cp "$(dpkg -L libwine | grep 'x86_64-windows/opencl\.dll$')" "$1/c/Windows/System32/OpenCL.dll"
  ln -sf "$(command -v Rscript)" "$1/bin/Rscript"
  script "$1/bin/uname" <<<'echo MINGW64_NT-10.0'
  script "$1/bin/pkg-config" <<<'exit 1'
  script "$1/bin/R" <<END
case \$3 in
  CXX17) echo mingw ;;
  CXX17STD) echo -std=gnu++17 ;;
  LDFLAGS) echo -static-libgcc -static-libstdc++ ;;
  R_TOOLS_SOFT) echo '$1' ;;
esac
END
  # configure runs the programs that it builds, so each becomes a script that starts Wine.
  script "$1/bin/mingw" <<'END'
x86_64-w64-mingw32-g++-posix "$@" || exit
probe=configure-work/probe
if [[ $* = *$probe.exe* ]]; then
  mv $probe.exe $probe-real.exe && echo "wine $probe-real.exe" >$probe.exe && chmod +x $probe.exe
fi
END
}

# configure.win finds the DLL and the headers, and its Makevars builds the objects that are tested.
# Wine's OpenCL.dll passes calls on to this machine's drivers.
windows() {
  install_packages g++-mingw-w64-x86-64-posix wine wine64
  local rtools=$top/rtools package=.build/platforms/package compiler=x86_64-w64-mingw32-g++-posix
  # Wine's folder links to the whole file system, which R CMD build would follow from the checkout.
  WINEPREFIX=$(mktemp -d)
  trap 'wineserver -w; rm -rf "$WINEPREFIX"' EXIT
  WINEPATH=$(dirname "$($compiler -print-file-name=libwinpthread-1.dll)")
  export WINEPREFIX WINEPATH WINEDEBUG=-all,err+module
  make_rtools "$rtools"
  copy_sources "$package"
  (cd "$package" && PATH=$rtools/bin:$PATH R_HOME=$rtools BAYESGPU_SEARCH_ROOT=$rtools ./configure.win)
  grep -q '^Library: .*OpenCL.dll' "$package/inst/build.dcf"
  cp "$package"/src/Makevars{.win,}

  # The bindings are only compiled, and against this machine's R.
  local headers
  headers=$(Rscript -e 'packages <- vapply(c("Rcpp", "RcppEigen"), \(x) system.file("include", package = x), "")
    cat(paste("-isystem", shQuote(c(R.home("include"), packages))))')
  make -s -C "$package/src" -f Makevars.win -f - objects <<END
objects: \$(OBJECTS)
%.o: %.cpp; $compiler -std=gnu++17 -O2 \$(PKG_CPPFLAGS) \$(PKG_CXXFLAGS) $headers -c \$< -o \$@
END
  build windows "$compiler" -DBAYESGPU_UNALIGNED_MOVES \
    "-static-libgcc -static-libstdc++ $(sed -n 's/^PKG_LIBS =//p' "$package/src/Makevars")" PACKAGE="$package"
  wine "$top/windows/core-tests.exe"
}

# Debian's packages for Arm are unpacked into a folder, and the system's own are left alone.
unpack_for_arm() {
  local apt=$top/apt root=$1
  shift
  mkdir -p "$apt"/{lists,archives}/partial && touch "$apt/status"
  local options=(
    -qq -y -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$apt"
    -o Dir::State::Lists="$apt/lists" -o Dir::State::status="$apt/status" -o Debug::NoLocking=1
  )
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install --download-only --no-install-recommends "$@"
  for package in "$apt"/archives/*.deb; do dpkg -x "$package" "$root"; done
}

# PoCL runs under QEMU too, and compiles the kernels for Arm.
arm() {
  install_packages g++-aarch64-linux-gnu qemu-user
  local root=$top/arm-root
  [ -d "$root" ] || unpack_for_arm "$root" pocl-opencl-icd ocl-icd-libopencl1
  # GCC 12 takes a NEON vector that starts as zeros for uninitialised.
  build arm aarch64-linux-gnu-g++ "-Wno-psabi -Wno-maybe-uninitialized" \
    "'$root/usr/lib/aarch64-linux-gnu/libOpenCL.so.1' -ldl"
  # PoCL finds its files from its library's path, which must thus be the real one. It links each
  # kernel with the `ld` that it finds.
  mkdir -p "$top/arm/linker"
  script "$top/arm/linker/ld" <<END
exec aarch64-linux-gnu-ld -L '$(dirname "$(aarch64-linux-gnu-gcc -print-libgcc-file-name)")' "\$@"
END
  COMPILER_PATH=$top/arm/linker OCL_ICD_VENDORS=$root/etc/OpenCL/vendors/ qemu-aarch64 -L "$root" \
    -E "LD_LIBRARY_PATH=$root/usr/lib/aarch64-linux-gnu" "$top/arm/core-tests.exe"
}

libcxx() {
  install_packages clang-15 libc++-15-dev libc++abi-15-dev
  build libcxx clang++-15 -stdlib=libc++ "-lOpenCL -ldl"
  "$top/libcxx/core-tests.exe"
}

[ $# -gt 0 ] || set -- windows arm libcxx
status=0
for platform; do
  echo "== $platform"
  (set -e && "$platform")
  # shellcheck disable=SC2181
  [ $? -eq 0 ] || status=1
done
exit "$status"
