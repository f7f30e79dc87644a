# shellcheck shell=sh disable=SC2154
# Where OpenCL may be, best first. Lists have one path on each line, since paths hold spaces.

forward_slashes() { printf '%s\n' "$1" | tr '\134' '/'; }

# The folders named PREFIX<version>, newest first: 12.10 comes before 12.9, and that before 9.2.
by_version() {
  for folder in "$1"[0-9]*; do
    [ -d "$folder" ] && printf '%s.0.0|%s\n' "${folder#"$1"}" "$folder"
  done | sort -t . -k 1,1nr -k 2,2nr -k 3,3nr | cut -d '|' -f 2-
}

windows_folder() { forward_slashes "${WINDIR:-$root/c/Windows}"; }

# Installation prefixes. Two words stand for flags: "default" for the compiler's own paths, and
# "framework" for macOS's.
prefixes() {
  programs=$(forward_slashes "${PROGRAMFILES:-$root/c/Program Files}")
  for package in OpenCL OpenCL-CLHPP; do
    for variable in libdir includedir; do
      pkg-config --variable="$variable" "$package" 2>/dev/null | sed 's/\\ / /g'
    done
  done
  printf '%s\n' default "$root/usr" "$root/usr/local"
  forward_slashes "${CUDA_PATH:-}"
  forward_slashes "${CUDA_HOME:-}"
  by_version "$root/usr/local/cuda-"
  by_version "$programs/NVIDIA GPU Computing Toolkit/CUDA/v"
  printf '%s\n' "$root/usr/local/cuda" "$root/opt/cuda" "${ROCM_PATH:-}" "$root/opt/rocm"
  by_version "$root/opt/rocm-"
  for oneapi in "${ONEAPI_ROOT:-}" "$root/opt/intel/oneapi" "$programs (x86)/Intel/oneAPI"; do
    [ -n "$oneapi" ] || continue
    for part in "" /linux /windows; do forward_slashes "$oneapi/compiler/latest$part"; done
  done
  forward_slashes "${CONDA_PREFIX:-}"
  case $system in
    macos)
      printf '%s\n' framework "$root/opt/homebrew/opt/opencl-clhpp-headers" \
        "$root/usr/local/opt/opencl-clhpp-headers"
      ;;
    windows)
      forward_slashes "$(r_config R_TOOLS_SOFT)"
      printf '%s/System32\n' "$(windows_folder)"
      ;;
  esac
}

libraries_under() {
  case $1 in
    default | framework) printf '%s\n' "$1" && return ;;
  esac
  [ -f "$1" ] && printf '%s\n' "$1"
  for folder in "$1" "$1/lib64" "$1"/lib/*-linux-* "$1/lib/x64" "$1/lib" "$1"/targets/*/lib \
    "$1/opencl/lib" "$1/Library/lib"; do
    for name in libOpenCL.so libOpenCL.so.1 libOpenCL.dylib libOpenCL.dll.a OpenCL.lib OpenCL.dll; do
      [ -f "$folder/$name" ] && printf '%s\n' "$folder/$name"
    done
  done
}

# Folders named CL.
header_folders_under() {
  [ "$1" = default ] && printf '%s\n' "$1" && return
  for folder in "$1" "$1/include" "$1"/targets/*/include "$1/include/sycl" "$1/opencl/include" \
    "$1/Library/include"; do
    [ -d "$folder/CL" ] && printf '%s\n' "$folder/CL"
  done
}

# Applies a function above to each prefix on standard input, and drops repeats.
expand() {
  while IFS= read -r prefix; do
    [ -z "$prefix" ] || "$1" "$prefix" </dev/null
  done | awk '!seen[$0]++'
}
