# shellcheck shell=sh disable=SC2154,SC2034
# Khronos's headers (Apache-2.0), for machines that have the library and nothing to build against.
# khronos.sha256 fixes the release and each file's contents.

# From standard input, since a file's name can change the start of the output. Prints nothing if
# neither program is there.
sha256() { { sha256sum <"$1" || shasum -a 256 <"$1"; } 2>/dev/null | cut -c 1-64; }

# Programs on Windows end their lines with a carriage return.
first_line() { head -n 1 | tr -d '\r'; }

# Sets headers, or else cause and problem.
download_headers() {
  if [ -z "$(sha256 tools/configure/khronos.sha256)" ]; then
    give_up no_checksums "no usable OpenCL headers were found, and a download could not be checked"
    return
  fi
  origin=${BAYESGPU_HEADERS_URL:-https://raw.githubusercontent.com/KhronosGroup}
  say "no usable OpenCL headers were found; downloading Khronos's from $origin"
  rm -rf khronos
  mkdir -p khronos/CL
  # R's own warnings, as about the locale, must not come before the reason.
  if ! rscript tools/configure/download.R "$origin" >"$work/reason" 2>"$work/log"; then
    reason=$(cat "$work/reason" "$work/log" | first_line)
    give_up download_failed "the OpenCL headers could not be downloaded ($reason)"
    return
  fi
  tr -d '\r' <tools/configure/khronos.sha256 >"$work/checksums"
  while read -r checksum path; do
    if [ "$(sha256 "khronos/CL/${path##*/}")" != "$checksum" ]; then
      give_up wrong_checksum "the downloaded ${path##*/} does not match its checksum"
      return
    fi
  done <"$work/checksums"
  if headers_work; then
    headers="Khronos's release 2023.02.06, downloaded and checked"
  else
    # The probe is linked too, and a linker's reason comes before its line that says "error".
    reason=$({ grep -E 'error|[Uu]ndefined' "$work/log" || cat "$work/log"; } | first_line)
    give_up headers_fail "the downloaded OpenCL headers do not compile ($reason)"
  fi
}
