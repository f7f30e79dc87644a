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
  has src/Makevars.win opencl/slice.cpp
}

# From the tags v2023.02.06 of Khronos's repositories. tools/check-khronos.sh reads them there.
test_the_checksums_are_those_of_khronoss_release() {
  diff - "$repository/tools/configure/khronos.sha256" <<'END'
c7f9f118ec96b6b1ba5e9109af7d5de58c6b12034972098d6c97aa95d922424b  OpenCL-Headers/v2023.02.06/CL/cl.h
1b161f73c0f0b07121314055f75df6c19d6a93e3a0d24202c6f3e2dd1615b2a2  OpenCL-Headers/v2023.02.06/CL/cl_version.h
f329455a208ef048b9b58e26415c64357d573dc91d3f780c50b96f4e0a9f1b90  OpenCL-Headers/v2023.02.06/CL/cl_platform.h
9c18b6564d3a29681d1cbdea9c86ee78a3d8aa7fba733c841c4a0ce78976d9c1  OpenCL-Headers/v2023.02.06/CL/cl_gl.h
1b86a3aca834fa0e750b3a0d6492c45be4e020a52f6e2dc810a954e01dcd8ee1  OpenCL-Headers/v2023.02.06/CL/cl_ext.h
9a76fa63630e8fd5b30b5e6c692dbe7ab22edff708dfe6a06d04a3671a7716e1  OpenCL-Headers/v2023.02.06/CL/opencl.h
d230c2c0fd46cf93fa90e26d658591806cdb85a378ab0f9da60906a5053d3084  OpenCL-CLHPP/v2023.02.06/include/CL/opencl.hpp
END
}

test_windows_line_ends_and_checksum_output_do_no_harm() {
  stock_windows
  sed -i 's/$/\r/' tools/configure/khronos.sha256
  script "$machine/bin/sha256sum" "$(command -v sha256sum) --binary | sed 's/\$/\r/'"
  configure BAYESGPU_HEADERS_URL="$mirror" ./configure.win
  has "$said" "downloaded and checked"
  download_does 'cat("no route\r\n"); quit(status = 1)'
  configure ./configure.win
  has inst/build.dcf "could not be downloaded (no route)"
}

# on_each_system TEST: on machines that have a library and no headers. $other_way is the start of
# the system's own advice on how to do without the download.
on_each_system() {
  for system in MINGW64_NT-10.0 Darwin Linux; do
    new_machine "$system"
    make_mirror
    case $system in
      MINGW*) library_at c/Windows/System32/OpenCL.dll && other_way="; or copy CL/*.h" ;;
      Darwin) library_at OpenCL.framework/OpenCL && other_way="; or run \`brew install" ;;
      Linux)
        library_at usr/lib/libOpenCL.so.1 && other_way="; or run \`sudo apt-get install"
        mkdir "$root/etc" && echo ID=debian >"$root/etc/os-release"
        ;;
    esac
    "$1"
  done
}

changed_download() {
  echo '// changed' >>"$machine"/mirror/OpenCL-Headers/v2023.02.06/CL/cl_ext.h
  configure BAYESGPU_HEADERS_URL="$mirror" ./configure
  is_cpu_only "the downloaded cl_ext.h does not match its checksum"
  advises "unchanged copies of Khronos's files" "$other_way" BAYESGPU_OPENCL_INCLUDE
  lacks "$said" "allow the download"
}
test_a_changed_download_is_refused() { on_each_system changed_download; }

failed_download() {
  configure ./configure
  is_cpu_only "the OpenCL headers could not be downloaded ("
  has "$said" "nowhere/OpenCL-"
  advises "the mirror in BAYESGPU_HEADERS_URL can be reached" "$other_way" BAYESGPU_OPENCL_INCLUDE
  lacks "$said" "allow the download"
}
test_a_failed_download_builds_for_the_cpu_and_says_why() { on_each_system failed_download; }

test_with_no_mirror_set_the_advice_is_about_the_network() {
  stock_windows
  download_does 'message("a warning at startup"); cat("no such host\n"); quit(status = 1)'
  configure BAYESGPU_HEADERS_URL= ./configure.win
  is_cpu_only "the OpenCL headers could not be downloaded (no such host)"
  advises "check the network" https_proxy "BAYESGPU_HEADERS_URL to a mirror" BAYESGPU_OPENCL_INCLUDE
  download_does 'writeLines("<html>Sign in</html>", "khronos/CL/cl.h")'
  configure BAYESGPU_HEADERS_URL= ./configure.win
  is_cpu_only "the downloaded "
  advises "use another network" BAYESGPU_OPENCL_INCLUDE
}

download_turned_off() {
  configure BAYESGPU_HEADERS_URL="$mirror" BAYESGPU_DOWNLOAD=no ./configure
  is_cpu_only "no usable OpenCL headers were found, and their download is turned off"
  advises "unset BAYESGPU_DOWNLOAD" "$other_way" BAYESGPU_OPENCL_INCLUDE
}
test_the_download_can_be_turned_off() {
  on_each_system download_turned_off
  configure BAYESGPU_HEADERS_URL="$mirror" ./configure --disable-download
  lacks "$said" downloading
  advises "leave out --disable-download"
}

headers_that_do_not_compile() {
  echo '#error not with this compiler' >"$machine"/mirror/OpenCL-CLHPP/v2023.02.06/include/CL/opencl.hpp
  trust_mirror
  configure BAYESGPU_HEADERS_URL="$mirror" ./configure
  is_cpu_only "the downloaded OpenCL headers do not compile ("
  has inst/build.dcf "not with this compiler"
  advises Makevars "another release of the headers"
  lacks "$machine/advice" download
}
test_headers_that_do_not_compile_are_not_blamed_on_the_download() {
  on_each_system headers_that_do_not_compile
}

test_a_missing_checksum_program_is_not_called_a_mismatch() {
  stock_windows
  for program in sha256sum shasum; do script "$machine/bin/$program" "exit 127"; done
  configure BAYESGPU_HEADERS_URL="$mirror" ./configure.win
  is_cpu_only "no usable OpenCL headers were found, and a download could not be checked"
  advises "put sha256sum or shasum on the PATH"
  script "$machine/bin/shasum" "exec $(command -v sha256sum)"
  configure BAYESGPU_HEADERS_URL="$mirror" ./configure.win
  has "$said" "downloaded and checked"
}

test_headers_fetched_by_hand_work_as_the_advice_says() {
  stock_windows
  headers_in "by hand"
  folder="$root/by hand/CL"
  for given in "$folder" "${folder//\//\\}" "$folder/"; do
    configure BAYESGPU_OPENCL_INCLUDE="$given" ./configure.win
    found_headers "by hand/CL/opencl.hpp"
  done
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
  advises "install your graphics card's driver"
  mkdir -p "$root/c/Windows/System32"
  echo 'damaged' >"$root/c/Windows/System32/OpenCL.dll"
  configure ./configure.win
  advises "update your graphics card's driver"
  new_machine Darwin
  configure ./configure
  advises "xcode-select --install"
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
  has inst/build.dcf "Remedy: unset BAYESGPU_OPENCL and leave out --without-opencl"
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
  touch src/generated/run.o src/bayesgpu.dll
  ./cleanup.win
  find . | sort | diff "$machine/before" -
}

for name in $(compgen -A function test_); do check "$name" "$name"; done
finish
