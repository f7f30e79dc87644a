# Numbers that were read as text, in a formula's variables.

# Text is a category, as in `glm()`, unless at least half of it, by rows or by
# distinct values, looks like numbers: "1,5", "12 %" or "$1,000" as well as "7".
check_not_numbers <- function(x, name, numbers = NULL) {
  distinct <- unique(x)
  plain <- iconv(distinct, to = "ASCII", sub = " ")
  filled <- grepl("\\S", plain)
  numeric <- grepl(
    "^[-+($<> ]*[.,]?[0-9][0-9.,' ]*([eE][-+]?[0-9]+)?[%)$ ]*$",
    plain
  )
  rows <- tabulate(match(x, distinct), length(distinct))
  if (
    any(numeric) &&
      (2 * sum(numeric) >= sum(filled) ||
        2 * sum(rows[numeric]) >= sum(rows[filled]))
  ) {
    row <- max(first_unreadable(x), 1, na.rm = TRUE)
    abort_input(
      "`{name}` is text that looks like numbers: row {count_text(row)} holds
       {value_text(text)}.",
      "If these are numbers, read the file with the right `dec` and
       `na.strings`. If they are categories, write `factor({name})`.",
      name = name,
      row = numbers[row] %||% row,
      text = x[[row]]
    )
  }
}

# R would order such text by its letters, and say nothing.
check_comparisons <- function(expression, data, formula) {
  if (!is.call(expression)) {
    return(invisible())
  }
  operands <- as.list(expression)[-1]
  compares <- deparse1(expression[[1]]) %in% c("<", ">", "<=", ">=")
  if (compares && any(vapply(operands, is.numeric, NA))) {
    for (name in as.character(Filter(is.name, operands))) {
      x <- variable_value(name, data, formula)
      if (is.character(x)) {
        check_not_numbers(x, name)
      }
    }
  }
  lapply(Filter(is.call, operands), check_comparisons, data, formula)
  invisible()
}
