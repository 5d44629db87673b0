library(testthat)
library(steinmc)

test_check("steinmc")
