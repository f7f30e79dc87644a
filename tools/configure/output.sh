# shellcheck shell=sh disable=SC2154
# What configure leaves behind: advice for this system, Makevars, and a record of the build.

distribution() { sed -n 's/^ID\(_LIKE\)\{0,1\}=//p' "$root/etc/os-release" 2>/dev/null; }

# The command that installs OpenCL's headers, and on Linux its loader. Nothing if none is known.
package_command() {
  case $system:$R_HOME:$(distribution) in
    windows:*) ;;
    *:"${CONDA_PREFIX:-none}"/*) echo "conda install -c conda-forge ocl-icd clhpp" ;;
    macos:*) echo "brew install opencl-clhpp-headers" ;;
    *debian* | *ubuntu*) echo "sudo apt-get install ocl-icd-opencl-dev opencl-clhpp-headers" ;;
    *fedora* | *rhel*) echo "sudo dnf install ocl-icd-devel opencl-headers" ;;
    *suse*) echo "sudo zypper install ocl-icd-devel" ;;
    *:*:*arch*) echo "sudo pacman -S ocl-icd opencl-clhpp" ;;
  esac
}

library_remedy() {
  run=$(package_command)
  if [ "$system" = macos ]; then
    echo "run \`xcode-select --install\`, which brings the OpenCL framework's build files"
  elif [ -n "$run" ]; then
    echo "run \`$run\`"
  elif [ "$system" != windows ]; then
    echo "install an OpenCL ICD loader"
  elif [ -f "$(windows_folder)/System32/OpenCL.dll" ]; then
    echo "update your graphics card's driver, whose OpenCL.dll does not link or load," \
      "or set BAYESGPU_OPENCL_LIB to another"
  else
    echo "install your graphics card's driver"
  fi
}

# The ways to get headers that need no download by configure.
other_headers() {
  run=$(package_command)
  echo "${run:+or run \`$run\`; }or copy CL/*.h of github.com/KhronosGroup/OpenCL-Headers and" \
    "include/CL/opencl.hpp of github.com/KhronosGroup/OpenCL-CLHPP into one folder named CL," \
    "and set BAYESGPU_OPENCL_INCLUDE to it"
}

opencl_remedy() {
  case $cause:${BAYESGPU_HEADERS_URL:+mirror} in
    opencl_off:*) step="unset BAYESGPU_OPENCL and leave out --without-opencl" ;;
    no_library:*) step=$(library_remedy) ;;
    download_off:*)
      step="allow the download (unset BAYESGPU_DOWNLOAD and leave out --disable-download)"
      ;;
    no_checksums:*) step="put sha256sum or shasum on the PATH" ;;
    download_failed:)
      step="check the network, set https_proxy if it needs a proxy, or set BAYESGPU_HEADERS_URL to a mirror"
      ;;
    download_failed:mirror)
      step="check that the mirror in BAYESGPU_HEADERS_URL can be reached and has that file, or unset it"
      ;;
    wrong_checksum:)
      step="use another network, since a proxy or a login page may have changed the file"
      ;;
    wrong_checksum:mirror)
      step="give the mirror in BAYESGPU_HEADERS_URL unchanged copies of Khronos's files, or unset it"
      ;;
    headers_fail:*)
      step="look for the cause in the compiler and flags of your own Makevars file, or set"
      step="$step BAYESGPU_OPENCL_INCLUDE to another release of the headers or BAYESGPU_OPENCL_LIB"
      step="$step to another library"
      ;;
  esac
  case $cause in
    download_* | *checksum*) step="$step; $(other_headers)" ;;
  esac
  printf '%s' "$step. Then install bayesgpu again."
}

compiler_remedy() {
  case $system in
    windows) printf '%s' "Install the Rtools that matches this R." ;;
    macos) printf '%s' "Run \`xcode-select --install\`." ;;
    *) printf '%s' "Install g++ and make." ;;
  esac
}

# Each folder of src/ is compiled as one unit, which reads the slow headers of Rcpp, Eigen and OpenCL
# once for all its files. This prints each source after the name of its unit.
sources_by_unit() (
  cd src || exit
  # Rcpp's glue uses the whole of its namespace, so it goes last.
  for source in $(printf '%s\n' ./*.cpp | grep -v RcppExports) ./RcppExports.cpp */*.cpp */*/*.cpp; do
    unit=${source%%/*}
    case $source in
      generated/*) continue ;;
      ./*) unit=bindings ;;
      multilevel/*) unit=model ;;
      # These set their own instruction sets.
      native/avx*.cpp | native/baseline.cpp) unit=$(basename "$source" .cpp) ;;
      opencl/double_speed.cpp) ;;
      opencl/absent.cpp) [ -n "$problem" ] || continue ;;
      opencl/*) [ -z "$problem" ] || continue ;;
    esac
    echo "$unit ${source#./}"
  done
)

# A line for each unit: its name, then its sources.
units() {
  sources_by_unit | awk '
    !($1 in sources) { names[++count] = $1 }
    { sources[$1] = sources[$1] " " $2 }
    END { for (i = 1; i <= count; ++i) print names[i] sources[names[i]] }'
}

# An unchanged file keeps its date, so that a second install in this tree compiles only changes.
update_file() {
  cat >"$work/update"
  cmp -s "$work/update" "$1" || cp "$work/update" "$1"
}

# Prints each unit's rule for make.
write_units() {
  units | while read -r unit sources; do
    # shellcheck disable=SC2086
    printf '#include "../%s"\n' $sources | update_file "src/generated/$unit.cpp"
    echo "generated/$unit.o: generated/$unit.cpp $sources"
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
  mkdir -p src/generated
  for header in list code; do
    sh tools/configure/families.sh "$header" | update_file "src/generated/family_$header.h"
  done
  rules=$(write_units)
  update_file "$makevars" <<END
# Written by configure.
CXX_STD = CXX17
PKG_CPPFLAGS = -I. -I../inst/kernels $preprocessor
PKG_CXXFLAGS = $compiling \$(CXX_VISIBILITY)
PKG_LIBS = $linking
OBJECTS = $(echo "$rules" | sed 's/:.*//' | tr '\n' ' ')

all: \$(SHLIB)

$rules
\$(OBJECTS): ${makevars#src/} $(cd src && echo ./*.h ./*/*.h ./*/*/*.h)
\$(OBJECTS): $(cd src && echo ../inst/kernels/*.cl ../inst/kernels/*/*)
END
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
