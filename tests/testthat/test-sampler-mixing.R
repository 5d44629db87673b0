test_that("R-hat is posterior's, and the bulk ESS is near its estimate", {
  skip_if_not_installed("posterior")
  set.seed(1)
  simulate_chains <- function(n, phi) replicate(4, as.vector(stats::filter(rt(n, 3), phi, "recursive")))
  cases <- list(simulate_chains(501, 0.9), simulate_chains(400, -0.3), round(simulate_chains(300, 0.5)),
                simulate_chains(200, 0) * rep(1:4, each = 200))
  for (x in cases) {
    actual <- compute_rank_diagnostics(x)
    expect_equal(actual[["rhat"]], posterior::rhat(x), tolerance = 0.01)
    expect_equal(actual[["ess"]], posterior::ess_bulk(x), tolerance = 0.15)
  }
})

test_that("the printout says when the chains have not mixed", {
  skip_on_cran()
  withr::local_options(width = 100)
  set.seed(2)
  expect_output(print(metropolis(target_product("student", 43))), "R-hat +bulk ESS.*have not mixed")
  bimodal <- target_mixture(list(target_normal(-30), target_normal(30)))
  expect_output(print(metropolis(bimodal, init = cbind(c(-30, 30)))), "not mixed \\(R-hat is 1\\.[6-9]")
  lines <- capture.output(print(metropolis(target_product("student", 43), proposal = proposal_nuts())))
  expect_no_match(lines, "mixed|small\\.")
})
