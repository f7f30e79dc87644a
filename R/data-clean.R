# Spellings of the same data that differ by where it came from.

# SPSS's declared missing values become NA, and accents take one Unicode form.
clean_column <- function(x) {
  if (inherits(x, "haven_labelled_spss")) {
    x <- without_declared_missing(x)
  }
  if (is.factor(x)) {
    levels <- composed_text(levels(x))
    if (!identical(levels, levels(x))) levels(x) <- levels
  } else if (is.character(x)) {
    x <- composed_text(x)
  }
  x
}

# haven's own methods would serve only while it is loaded.
without_declared_missing <- function(x) {
  kept <- attributes(x)
  values <- as.vector(unclass(x))
  range <- kept$na_range %||% c(NA, NA)
  within <- values >= range[[1]] & values <= range[[2]]
  values[values %in% kept$na_values | within %in% TRUE] <- NA
  kept[c("na_values", "na_range")] <- NULL
  kept$class <- setdiff(kept$class, "haven_labelled_spss")
  `attributes<-`(values, kept)
}

# In Unicode's form NFC. Text that needs no change keeps its encoding.
composed_text <- function(x) {
  distinct <- unique(as.vector(unclass(x)))
  distinct <- distinct[is.na(iconv(distinct, "latin1", "ASCII"))]
  distinct <- distinct[!is.na(distinct) & validUTF8(enc2utf8(distinct))]
  if (length(distinct) == 0) {
    return(x)
  }
  composed <- utf8::utf8_normalize(enc2utf8(distinct))
  changed <- composed != distinct
  if (any(changed)) {
    places <- match(unclass(x), distinct[changed])
    x[!is.na(places)] <- composed[changed][places[!is.na(places)]]
  }
  x
}

# The same for the text in a formula or another call, so that it still matches.
clean_code <- function(code) {
  if (is.character(code)) {
    return(composed_text(code))
  }
  map_arguments(code, clean_code)
}

# Cleans the variables of these `names`. One that lies beside the data, in the
# `scope`, joins it if it changes.
clean_data <- function(data, names, scope) {
  if ("." %in% names) {
    names <- union(names, names(data))
  }
  for (name in names) {
    value <- data[[name, exact = TRUE]] %||% get0(name, scope)
    cleaned <- clean_column(value)
    if (!identical(cleaned, value)) {
      data <- with_variable(data, name, cleaned, names)
    }
  }
  data
}

with_variable <- function(data, name, value, names) {
  if (is.environment(data)) {
    data <- mget(intersect(names, names(data)), data)
  }
  fits <- is.data.frame(data) && NROW(value) == nrow(data)
  data <- if (fits) as.data.frame(data) else as.list(data)
  data[[name]] <- value
  data
}

# Numbers become text, as levels and names, in the same way on every machine.
with_decimal_point <- function(code) {
  before <- options(OutDec = ".")
  on.exit(options(before))
  locale <- Sys.getlocale("LC_NUMERIC")
  if (locale != "C") {
    Sys.setlocale("LC_NUMERIC", "C")
    on.exit(suppressWarnings(Sys.setlocale("LC_NUMERIC", locale)), add = TRUE)
  }
  code
}

# Under a decimal comma, `k == 1.5` finds a factor's level "1,5". Code whose
# value rests on that, and not just its labels, keeps today's mark for good.
with_own_decimal_mark <- function(code, data, scope) {
  unlabelled <- function() {
    x <- attempt(eval(code, data, scope))
    if (is.character(x)) match(x, x) else as.vector(unclass(x))
  }
  if (identical(unlabelled(), with_decimal_point(unlabelled()))) {
    return(code)
  }
  bquote(
    (function(value) {
      before <- options(OutDec = .(getOption("OutDec")))
      on.exit(options(before))
      value
    })(.(code))
  )
}

# The places of some text among levels. Those of a factor that was made under a
# decimal comma, or by an earlier release, may be written otherwise.
match_levels <- function(text, levels) {
  plain <- function(x) {
    numbers <- grepl("^-?[0-9]+,[0-9]+$", x, useBytes = TRUE)
    replace(composed_text(x), numbers, chartr(",", ".", x[numbers]))
  }
  places <- match(text, levels)
  unseen <- which(is.na(places) & !is.na(text))
  if (length(unseen) > 0) {
    places[unseen] <- match(plain(text[unseen]), plain(levels))
  }
  places
}
