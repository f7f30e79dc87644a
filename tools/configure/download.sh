# shellcheck shell=sh disable=SC2154,SC2034
# Khronos's headers (Apache-2.0), for machines that have the library and nothing to build against.
# khronos.sha256 fixes the release and each file's contents.

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -c 1-64
}

# Sets headers, or else problem.
download_headers() {
  origin=${BAYESGPU_HEADERS_URL:-https://raw.githubusercontent.com/KhronosGroup}
  say "no usable OpenCL headers were found; downloading Khronos's from $origin"
  rm -rf khronos
  mkdir -p khronos/CL
  if ! rscript tools/configure/download.R "$origin" >"$work/log" 2>&1; then
    problem="the OpenCL headers could not be downloaded ($(head -n 1 "$work/log"))"
    return
  fi
  while read -r checksum path; do
    if [ "$(sha256 "khronos/CL/${path##*/}")" != "$checksum" ]; then
      problem="the downloaded ${path##*/} does not match its checksum"
      return
    fi
  done <tools/configure/khronos.sha256
  if headers_work; then
    headers="Khronos's release 2023.02.06, downloaded and checked"
  else
    problem="the downloaded OpenCL headers do not compile ($(grep error "$work/log" | head -n 1))"
  fi
}
