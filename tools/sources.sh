# shellcheck shell=bash
# copy_sources FOLDER: the working tree without what git ignores. Run it in the repository's root.
copy_sources() {
  mkdir -p "$1"
  git ls-files -co --exclude-standard -z | xargs -0 cp -p --parents -t "$1"
}
