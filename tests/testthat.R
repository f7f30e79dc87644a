library(testthat)
library(bayesgpu)

test_check("bayesgpu")
