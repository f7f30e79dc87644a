#!/bin/sh
# Prints a C++ header from the files in inst/kernels/families: families.sh list|code
# Run it in the package's root. inst/kernels/row_terms.cl says what such a file holds.
set -eu
LC_ALL=C
export LC_ALL

awk -v wanted="$1" '
  function add(list, entry) { lists[list] = lists[list] " ENTRY(" entry ")" }

  function include(name,    others, count, i) {
    if (included[name]++) return
    count = split(needs[name], others)
    for (i = 1; i <= count; ++i) include(others[i])
    print "#include \"families/" name ".cl\""
  }

  { sub(/\r$/, "") }

  FILENAME ~ /\/links\.cl$/ {
    if (sub(/^static inline real /, "") && sub(/_mean\(real eta\).*/, "")) add("LINKS", $0)
    next
  }

  FNR == 1 {
    family = FILENAME
    gsub(/^.*\/|\.cl$/, "", family)
    families[++files] = family
  }

  sub(/^\/\/ Needs:/, "") {
    needs[family] = $0
    for (i = 1; i <= NF; ++i) add("NEEDS", family ", " $i)
  }

  $0 ~ "^static inline RowTerms " family "_[a-z0-9_]+[(]Row row[)]" {
    sub(/\(.*/, "", $4)
    if (sub(/_tabulated$/, "", $4)) add("TABULATED", $4)
    else add($4 == family "_shared" ? "SHARED_TERMS" : "ROW_TERMS", $4)
  }

  index($0, "static inline real " family "_mean(") == 1 { add("MEANS", family) }
  index($0, "static inline double " family "_outcome(") == 1 { add("OUTCOMES", family) }

  END {
    print "// Written by tools/configure/families.sh."
    if (wanted == "list") {
      print "#pragma once"
      count = split("ROW_TERMS SHARED_TERMS TABULATED MEANS OUTCOMES NEEDS LINKS", names)
      for (i = 1; i <= count; ++i) print "#define BAYESGPU_" names[i] "(ENTRY)" lists[names[i]]
    } else {
      print "#include \"row_terms.cl\"\n#include \"special.cl\"\n#include \"links.cl\""
      for (i = 1; i <= files; ++i) include(families[i])
    }
  }
' inst/kernels/links.cl inst/kernels/families/*.cl
