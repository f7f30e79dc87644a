# shellcheck shell=sh disable=SC2154,SC2034
# Takes the first library that works, then the first headers that work with it.

flags_for_library() {
  case $1 in
    default) printf '%s' -lOpenCL ;;
    framework) printf '%s' '-framework OpenCL' ;;
    /usr/lib* | /lib* | *.dll | *.dll.a | *.lib) quote "$1" ;;
    *)
      printf '%s -Xlinker -rpath -Xlinker %s' "$(quote "$1")" "$(quote "${1%/*}")"
      # R sets LD_LIBRARY_PATH, which beats a new-style run path but not an old-style one.
      [ "$system" = unix ] && printf ' %s' -Wl,--disable-new-dtags
      ;;
  esac
}

# Sets library and library_flags.
find_library() {
  if [ -n "$given_library" ]; then forward_slashes "$given_library"; else prefixes; fi |
    expand libraries_under >"$work/libraries"
  : >"$work/log"
  while IFS= read -r library; do
    library_flags=$(flags_for_library "$library")
    library_works "$library_flags" || continue
    case $library in
      default) library="the system's ($library_flags)" ;;
      framework) library="the OpenCL framework" ;;
    esac
    return 0
  done <"$work/libraries"
  return 1
}

# Copies, rather than an -I flag, so that a toolkit's other headers stay out of the build, and C++
# bindings from one place can sit on C headers from another.
try_headers() {
  rm -rf khronos
  mkdir -p khronos/CL
  [ "$1" = default ] || cp "$1" khronos/CL/opencl.hpp
  [ "$2" = default ] || cp "$2"/*.h khronos/CL/
  headers_work
}

# Sets headers.
find_headers() {
  prefixes | expand header_folders_under >"$work/folders"
  if [ -n "$given_include" ]; then
    forward_slashes "$given_include" | sed 's|/CL/*$||' | expand header_folders_under
  else
    cat "$work/folders"
  fi >"$work/binding-folders"
  : >"$work/log"

  while IFS= read -r folder; do
    # CUDA and older systems have the same bindings under older names.
    bindings=''
    for name in cl.hpp cl2.hpp opencl.hpp; do
      [ -f "$folder/$name" ] && bindings=$folder/$name
    done
    [ "$folder" = default ] && bindings=default
    [ -n "$bindings" ] || continue

    { printf '%s\n' "$folder" && cat "$work/folders"; } | awk '!seen[$0]++' >"$work/c-folders"
    while IFS= read -r c_folder; do
      [ "$c_folder" = default ] || [ -f "$c_folder/cl.h" ] || continue
      try_headers "$bindings" "$c_folder" || continue
      headers=$bindings
      [ "$bindings" = default ] && headers="the system's"
      [ "$c_folder" = "$folder" ] || [ "$c_folder" = default ] || headers="$headers, over $c_folder"
      return 0
    done <"$work/c-folders"
  done <"$work/binding-folders"
  return 1
}
