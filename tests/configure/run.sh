#!/bin/bash
# Tests configure's search on made-up machines. Needs Debian's or Ubuntu's OpenCL packages.
# shellcheck disable=SC2317
repository=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
. "$repository/tests/report.sh"
. "$repository/tools/sources.sh"
. "$repository/tests/configure/machine.sh"
build_stub

cuda_on_windows="c/Program Files/NVIDIA GPU Computing Toolkit/CUDA"

# With a library in every place, each is taken in turn once those before it are gone.
test_the_order_on_linux() {
  new_machine
  places=(
    "given/libOpenCL.so" "pkg config/libOpenCL.so" "default/libOpenCL.so"
    "usr/lib/x86_64-linux-gnu/libOpenCL.so.1" "cuda path/lib64/libOpenCL.so"
    "cuda home/targets/x86_64-linux/lib/libOpenCL.so.1" "usr/local/cuda-12.10/lib64/libOpenCL.so"
    "usr/local/cuda-12.9/lib64/libOpenCL.so" "usr/local/cuda-9.2/lib64/libOpenCL.so"
    "opt/rocm-6.2.0/lib/libOpenCL.so" "opt/intel/oneapi/compiler/latest/lib/libOpenCL.so"
    "conda/lib/libOpenCL.so"
  )
  for place in "${places[@]}"; do library_at "$place"; done
  headers_in usr/include
  mkdir "$machine/pkg-config"
  echo "$root/pkg\\ config" >"$machine/pkg-config/OpenCL--variable=libdir"
  given=$root/given
  for place in "${places[@]}"; do
    configure CUDA_PATH="$root/cuda path" CUDA_HOME="$root/cuda home" CONDA_PREFIX="$root/conda" \
      BAYESGPU_OPENCL_LIB="$given" ./configure
    if [ "$place" = default/libOpenCL.so ]; then has "$said" "(-lOpenCL)"; else found_library "$place"; fi
    rm "$root/$place"
    given=
  done
}

test_the_order_on_windows() {
  new_machine MINGW64_NT-10.0
  places=(
    "$cuda_on_windows/v11.8/lib/x64/OpenCL.lib" "$cuda_on_windows/v12.10/lib/x64/OpenCL.lib"
    "$cuda_on_windows/v12.2/lib/x64/OpenCL.lib"
    "c/Program Files (x86)/Intel/oneAPI/compiler/latest/lib/OpenCL.lib"
    "conda/Library/lib/OpenCL.lib" "c/rtools45/x86_64-w64-mingw32.static.posix/lib/libOpenCL.dll.a"
    "c/Windows/System32/OpenCL.dll"
  )
  for place in "${places[@]}"; do library_at "$place"; done
  headers_in c/rtools45/x86_64-w64-mingw32.static.posix/include
  backslashed=$root/$cuda_on_windows/v11.8
  for place in "${places[@]}"; do
    configure CUDA_PATH="${backslashed//\//\\}" CONDA_PREFIX="$root/conda" ./configure.win
    found_library "$place"
    has src/Makevars.win "PKG_LIBS = '$root/$place' "
    lacks src/Makevars.win rpath
    rm "$root/$place"
  done
  has src/Makevars.win BAYESGPU_UNALIGNED_MOVES
}

test_macos_uses_the_framework_and_homebrews_headers() {
  new_machine Darwin
  library_at OpenCL.framework/OpenCL
  c_headers_in default
  bindings_in opt/homebrew/opt/opencl-clhpp-headers/include
  configure ./configure
  has src/Makevars "PKG_LIBS = -framework OpenCL"
  found_headers opt/homebrew/opt/opencl-clhpp-headers/include/CL/opencl.hpp
}

test_headers_are_found_beside_each_kind_of_library() {
  for folder in usr/local/cuda-12.6/targets/x86_64-linux/include opt/rocm/include \
    opt/intel/oneapi/compiler/latest/include/sycl conda/include; do
    new_machine
    library_at usr/lib64/libOpenCL.so.1
    headers_in "$folder"
    configure CONDA_PREFIX="$root/conda" ./configure
    found_headers "$folder/CL/opencl.hpp"
  done
}

test_a_broken_candidate_is_passed_over() {
  new_machine
  library_at usr/local/cuda-12.6/lib64/libOpenCL.so
  c_headers_in usr/local/cuda-12.6/include
  bindings_in usr/local/cuda-12.6/include cl.hpp
  library_at usr/local/cuda-12.9/lib64/libOpenCL.so
  echo 'for another processor' >"$root/usr/local/cuda-12.9/lib64/libOpenCL.so"
  c_headers_in usr/local/cuda-12.9/include
  echo 'namespace cl {}' >"$root/usr/local/cuda-12.9/include/CL/cl.hpp"
  configure ./configure
  found_library usr/local/cuda-12.6/lib64/libOpenCL.so
  found_headers usr/local/cuda-12.6/include/CL/cl.hpp
}

test_bindings_and_c_headers_may_come_from_different_places() {
  new_machine
  library_at opt/rocm/lib/libOpenCL.so
  bindings_in usr/local/include
  c_headers_in usr/local/cuda/include
  configure ./configure
  found_headers "usr/local/include/CL/opencl.hpp, over $root/usr/local/cuda/include/CL"
}

test_the_library_that_was_linked_is_the_one_that_loads() {
  new_machine
  folder="it's \$a #1, lib"
  library_at "$folder/libOpenCL.so.1"
  headers_in "my include"
  configure ./configure --with-opencl-lib="$root/$folder" --with-opencl-include="$root/my include"
  echo 'extern "C" int clFinish(); int f() { return clFinish(); }' >src/user.cpp
  # shellcheck disable=SC2016
  printf 'include Makevars\nuser.so:\n\tc++ -shared -fPIC user.cpp -o $@ $(PKG_LIBS)\n' |
    make -s -C src -f - user.so
  library_at other/libOpenCL.so.1
  LD_LIBRARY_PATH=$root/other ldd src/user.so >"$machine/loads"
  has "$machine/loads" "$root/$folder/libOpenCL.so.1"
}

stock_windows() {
  new_machine MINGW64_NT-10.0
  library_at c/Windows/System32/OpenCL.dll
  make_mirror
}

test_a_driver_alone_is_enough_with_the_download() {
  stock_windows
  configure BAYESGPU_HEADERS_URL="$mirror" ./configure.win
  has "$said" "downloading Khronos's from $mirror"
  has "$said" "OpenCL headers: Khronos's release 2023.02.06, downloaded and checked"
  has src/Makevars.win opencl/shard.o
}

test_a_changed_download_is_refused() {
  stock_windows
  echo '// changed' >>"$machine"/mirror/OpenCL-Headers/v2023.02.06/CL/cl_ext.h
  configure BAYESGPU_HEADERS_URL="$mirror" ./configure.win
  is_cpu_only "the downloaded cl_ext.h does not match its checksum"
}

test_a_failed_download_builds_for_the_cpu_and_says_why() {
  stock_windows
  configure ./configure.win
  is_cpu_only "the OpenCL headers could not be downloaded ("
  has "$said" "nowhere/OpenCL-Headers"
}

test_the_download_can_be_turned_off() {
  stock_windows
  configure BAYESGPU_HEADERS_URL="$mirror" BAYESGPU_DOWNLOAD=no ./configure.win
  is_cpu_only "no usable OpenCL headers were found, and their download is turned off"
  configure BAYESGPU_HEADERS_URL="$mirror" ./configure.win --disable-download
  lacks "$said" downloading
}

test_with_nothing_found_it_gives_this_systems_command() {
  new_machine
  mkdir "$root/etc"
  while IFS='|' read -r release command; do
    printf '%b\n' "$release" >"$root/etc/os-release"
    configure ./configure
    is_cpu_only "no OpenCL library was found"
    has "$said" "$command"
    has inst/build.dcf "$command"
    [ "$(wc -l <"$said")" -eq 2 ]
  done <<'END'
ID=linuxmint\nID_LIKE="ubuntu debian"|sudo apt-get install ocl-icd-opencl-dev opencl-clhpp-headers
ID=rocky\nID_LIKE="rhel centos fedora"|sudo dnf install
ID=arch|sudo pacman -S
END
  configure CONDA_PREFIX="$machine" ./configure
  has "$said" "conda install"
  new_machine MINGW64_NT-10.0
  configure ./configure.win
  has "$said" "install your graphics card's driver"
}

test_an_override_that_does_not_work_is_an_error() {
  new_machine
  library_at usr/lib/libOpenCL.so
  headers_in usr/include
  c_headers_in cuda
  refused ./configure --with-opencl-lib="$root/cuda"
  has "$said" "no OpenCL library that links and loads was found at $root/cuda"
  refused BAYESGPU_OPENCL_INCLUDE="$root/cuda" ./configure
  has "$said" "$root/cuda holds no CL/opencl.hpp"
  refused ./configure --with-opencl-libs=x
  has "$said" "unknown option --with-opencl-libs=x"
  [ ! -e src/Makevars ]
  configure ./configure --without-opencl
  is_cpu_only "OpenCL was turned off"
}

test_32_bit_r_and_a_missing_compiler_are_refused() {
  new_machine
  rm "$machine/bin/c++"
  refused ./configure
  has "$said" "compiler does not work"
  script "$machine/R/bin/Rscript" "echo 4"
  refused ./configure
  has "$said" "this is a 32-bit R"
}

test_cleanup_leaves_the_tree_as_it_was() {
  stock_windows
  find . | sort >"$machine/before"
  configure BAYESGPU_HEADERS_URL="$mirror" ./configure.win
  touch src/bind_fit.o src/run/fit.o src/bayesgpu.dll
  ./cleanup.win
  find . | sort | diff "$machine/before" -
}

# The download's tests copy this machine's headers, which must be the release that configure wants.
wanted=$(sed -n 's/ .*opencl.hpp$//p' "$repository/tools/configure/khronos.sha256")
for name in $(compgen -A function test_); do
  if [[ $name =~ with_the_download|changed_download ]] &&
    ! sha256sum "$khronos/opencl.hpp" | grep -q "$wanted"; then
    echo "SKIPPED: $name needs the headers of Debian 12"
  else
    check "$name" "$name"
  fi
done
finish
