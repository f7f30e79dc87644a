# Regenerates the Rcpp glue, NAMESPACE and man/ from the sources.
Rcpp::compileAttributes()

# The glue uses no Eigen, which would cost it warnings and half a minute.
glue <- readLines("src/RcppExports.cpp")
glue <- glue[glue != "#include <RcppEigen.h>"]
writeLines(sub("<Rcpp.h>", "<Rcpp/Light>", glue), "src/RcppExports.cpp")

roxygen2::roxygenise(load_code = "source")
