template:
  bootstrap: 5

reference:
  - title: Stein tests
    desc: Do these draws come from that distribution?
    contents:
      - has_concept("Stein tests")
      - stein_inputs
      - steinmc_glossary
  - title: Tests of samplers
    desc: For a package's test suite.
    contents:
      - has_concept("tests of samplers")
  - title: Targets
    desc: The distribution that draws should come from.
    contents:
      - has_concept("targets")
  - title: Diagnostics
    desc: Accuracy, marginal likelihoods, burn-in, thinning, comparison and mixing.
    contents:
      - has_concept("diagnostics")
  - title: Samplers
    desc: Self-tuning Metropolis-Hastings and NUTS, tempering, and Stein points.
    contents:
      - has_concept("samplers")
  - title: Optimal scaling
    desc: Theory and experiments on the size of a proposal.
    contents:
      - has_concept("optimal scaling")

articles:
  - title: Guides
    navbar: ~
    contents:
      - steinmc
      - jags
      - other-software
      - wrong-sampler
      - testing-a-sampler
      - stein-tests
      - optimal-scaling
      - performance
