# shellcheck shell=sh disable=SC2154
# Small builds with R's own compiler. The last one's output is in $work/log.

compiler="$(r_config CXX17) $(r_config CXX17STD) $(r_config CPPFLAGS) $(r_config CXX17FLAGS)"
linker_flags=$(r_config LDFLAGS)

quote() { printf "'%s'" "$(printf '%s' "$1" | sed "s/'/'\\\\''/g")"; }

# Builds $work/probe.cpp. The flags are shell text, exactly as they will stand in Makevars.
build() {
  eval "$compiler $(quote "$work/probe.cpp") -o $(quote "$work/probe.exe") $1" \
    >"$work/log" 2>&1 </dev/null
}

check_compiler() {
  printf '#include <optional>\nint main() { return std::optional<int>(0).value(); }\n' \
    >"$work/probe.cpp"
  build "$linker_flags"
}

accepts_flag() {
  printf 'int main() {}\n' >"$work/probe.cpp"
  build "$1 $linker_flags"
}

# The program is run, which shows that the library loads, but calls nothing: a driver may hang.
library_works() {
  cat >"$work/probe.cpp" <<'END'
extern "C" int clGetPlatformIDs(unsigned, void*, unsigned*);
extern "C" int clRetainDevice(void*);  // new in OpenCL 1.2
int main(int count, char**) { return count > 1 ? clGetPlatformIDs(0, 0, 0) + clRetainDevice(0) : 0; }
END
  build "$1 $linker_flags" && "$work/probe.exe" >"$work/log" 2>&1 </dev/null
}

# With whatever khronos holds, ahead of the compiler's own headers.
headers_work() {
  cat >"$work/probe.cpp" <<'END'
#include "opencl/api.h"
int main() {
  try {
    return cl::Program(cl::Context(cl::Device()), std::string()).getInfo<CL_PROGRAM_NUM_DEVICES>();
  } catch (const cl::Error& error) {
    return error.err();
  }
}
END
  build "-O0 -g0 -Isrc -isystem khronos $library_flags $linker_flags"
}
