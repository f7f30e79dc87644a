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

  function either(name, stand_in) { return ", " (name in defined ? name : stand_in) }

  # The fields of `Base` in src/likelihood/composite_code.h.
  function add_base(name, own) {
    if (!((own "_outcome") in defined)) return
    add("BASES", name either(own "_shared", "no_terms") either(name "_tabulated", "no_terms") \
      either(name "_tail", "no_tail") either(own "_shift", "no_shift") \
      ", " substr(name, length(own) + 2) "_mean" either(own "_mean", "plain_mean") \
      ", " own "_outcome" either(own "_positive_outcome", own "_outcome"))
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

  /^\/\/ Composite only/ { composite_only[family] = 1 }

  /^static inline / {
    name = $4
    sub(/\(.*/, "", name)
    defined[name] = 1
  }

  $0 ~ "^static inline RowTerms " family "_[a-z0-9_]+[(]Row row[)]" {
    if (sub(/_tabulated$/, "", name)) add("TABULATED", name)
    else if (name == family "_shared") add("SHARED_TERMS", name)
    else {
      if (!composite_only[family]) add("ROW_TERMS", name)
      bases[++base_count] = name
      family_of[name] = family
    }
  }

  index($0, "static inline real " family "_mean(") == 1 { add("MEANS", family) }
  index($0, "static inline double " family "_outcome(") == 1 { add("OUTCOMES", family) }

  END {
    print "// Written by tools/configure/families.sh."
    if (wanted == "list") {
      print "#pragma once"
      for (i = 1; i <= base_count; ++i) add_base(bases[i], family_of[bases[i]])
      count = split("ROW_TERMS SHARED_TERMS TABULATED MEANS OUTCOMES NEEDS LINKS BASES", names)
      for (i = 1; i <= count; ++i) print "#define BAYESGPU_" names[i] "(ENTRY)" lists[names[i]]
    } else {
      print "#include \"row_terms.cl\"\n#include \"special.cl\"\n#include \"links.cl\""
      print "#include \"tails.cl\""
      for (i = 1; i <= files; ++i) include(families[i])
    }
  }
' inst/kernels/links.cl inst/kernels/families/*.cl
