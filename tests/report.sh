# shellcheck shell=bash
# Counting for the tests that are shell scripts.

passed=0
failed=0

# check NAME COMMAND...: shows the command's output only if it fails. In a function, the first
# command that fails ends it.
check() {
  local name=$1 output status
  shift
  output=$(
    exec 2>&1
    set -e
    "$@"
  )
  status=$?
  if [ "$status" -eq 0 ]; then
    passed=$((passed + 1))
  else
    failed=$((failed + 1))
    printf 'FAILED: %s\n%s\n' "$name" "$output"
  fi
}

# has FILE TEXT, lacks FILE TEXT
has() { grep -qF -- "$2" "$1" || { echo "Wanted \"$2\" in:" && cat "$1" && false; }; }
lacks() { ! grep -qF -- "$2" "$1" || { echo "Did not want \"$2\" in:" && cat "$1" && false; }; }

finish() {
  echo "$passed passed, $failed failed"
  [ "$failed" -eq 0 ]
}
