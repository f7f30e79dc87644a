# shellcheck shell=sh disable=SC2154
# What configure leaves behind: advice for this system, Makevars, and a record of the build.

distribution() { sed -n 's/^ID\(_LIKE\)\{0,1\}=//p' "$root/etc/os-release" 2>/dev/null; }

opencl_remedy() {
  case $system:$R_HOME:$(distribution) in
    windows:*)
      [ -f "$(windows_folder)/System32/OpenCL.dll" ] && need="allow the download of the headers" ||
        need="install your graphics card's driver"
      printf '%s' "$need, then install bayesgpu again." && return
      ;;
    *:"${CONDA_PREFIX:-none}"/*) run="conda install -c conda-forge ocl-icd clhpp" ;;
    macos:*) run="brew install opencl-clhpp-headers" ;;
    *debian* | *ubuntu*) run="sudo apt-get install ocl-icd-opencl-dev opencl-clhpp-headers" ;;
    *fedora* | *rhel*) run="sudo dnf install ocl-icd-devel opencl-headers" ;;
    *suse*) run="sudo zypper install ocl-icd-devel" ;;
    *:*:*arch*) run="sudo pacman -S ocl-icd opencl-clhpp" ;;
    *) printf '%s' "install an OpenCL ICD loader, then install bayesgpu again." && return ;;
  esac
  printf '%s' "run \`$run\`, then install bayesgpu again."
}

compiler_remedy() {
  case $system in
    windows) printf '%s' "Install the Rtools that matches this R." ;;
    macos) printf '%s' "Run \`xcode-select --install\`." ;;
    *) printf '%s' "Install g++ and make." ;;
  esac
}

objects() {
  for source in src/*.cpp src/*/*.cpp; do
    case $source in
      src/opencl/double_speed.cpp) ;;
      src/opencl/absent.cpp) [ -n "$problem" ] || continue ;;
      src/opencl/*) [ -z "$problem" ] || continue ;;
    esac
    source=${source#src/}
    printf ' %s' "${source%.cpp}.o"
  done
}

write_makevars() {
  preprocessor='' compiling='' linking=''
  if [ -z "$problem" ]; then
    preprocessor="-isystem ../khronos"
    linking=$(printf '%s' "$library_flags" | sed -e 's/\$/$$/g' -e 's/#/\\#/g')
  fi
  if accepts_flag -pthread; then
    compiling=-pthread
    linking="$linking -pthread"
  fi
  if [ "$system" != windows ]; then
    accepts_flag -ldl && linking="$linking -ldl"
  elif accepts_flag -Wa,-muse-unaligned-vector-move; then
    # See src/native/kernels.h.
    compiling="$compiling -Wa,-muse-unaligned-vector-move"
    preprocessor="$preprocessor -DBAYESGPU_UNALIGNED_MOVES"
  fi
  cat >"$work/Makevars" <<END
# Written by configure.
CXX_STD = CXX17
PKG_CPPFLAGS = -I. -I../inst/kernels $preprocessor
PKG_CXXFLAGS = $compiling \$(CXX_VISIBILITY)
PKG_LIBS = $linking
OBJECTS =$(objects)

all: \$(SHLIB)

\$(OBJECTS): ${makevars#src/} $(cd src && echo ./*.h ./*/*.h ../inst/kernels/*.cl ../inst/kernels/*/*)
END
  # An unchanged file keeps its date, so that a second install in this tree compiles only changes.
  cmp -s "$work/Makevars" "$makevars" || cp "$work/Makevars" "$makevars"
}

# check_gpu_toolchain() reads this.
write_build_record() {
  {
    printf 'Compiler: %s\n' "$(eval "$(r_config CXX17) --version" 2>/dev/null | head -n 1)"
    if [ -z "$problem" ]; then
      printf 'Library: %s\nHeaders: %s\n' "$library" "$headers"
    else
      printf 'Problem: %s\nRemedy: %s\n' "$problem" "$(opencl_remedy)"
    fi
  } >inst/build.dcf
}
