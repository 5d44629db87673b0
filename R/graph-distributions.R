# Univariate distributions, as formulas (see graph-formulas.R) in the parameters of R's own functions. Each has its log
# `density`, `log_cdf`, `log_ccdf` (the complementary CDF) and `quantile`. A name with an underscore is an
# alternative parameterisation, which the front ends select by the argument names.

graph_distributions <- list(
  norm = list(
    density = function(x, mean = 0, sd = 1) normal(x - mean, 1 / sd, -log(2 * pi) / 2 - log(sd)),
    log_cdf = function(x, mean, sd) log_pnorm((x - mean) / require_valid(sd >= 0, sd)),
    log_ccdf = function(x, mean, sd) norm.log_cdf(mean, x, sd),
    quantile = function(p, mean, sd) mean + require_valid(sd >= 0, sd) * standard_qnorm(p)
  ),
  lnorm = list(
    density = function(x, meanlog = 0, sdlog = 1) {
      restrict_support(x > 0, sdlog >= 0 & !is.na(meanlog), norm.density(log(x), meanlog, sdlog) - log(x))
    },
    log_cdf = function(x, meanlog, sdlog) norm.log_cdf(log(pmax(x, 0)), meanlog, sdlog),
    log_ccdf = function(x, meanlog, sdlog) norm.log_ccdf(log(pmax(x, 0)), meanlog, sdlog),
    quantile = function(p, meanlog, sdlog) exp(norm.quantile(p, meanlog, sdlog))
  ),
  t = list(
    density = function(x, df) {
      ifelse(df == Inf, norm.density(x, 0, 1), -lbeta(df / 2, 0.5) - log(df) / 2 - (df + 1) / 2 * log1p(x^2 / df))
    },
    log_cdf = function(x, df) log_pt(x, df),
    log_ccdf = function(x, df) log_pt(-x, df),
    quantile = function(p, df) standard_qt(p, df)
  ),
  t_ncp = list(
    density = function(x, df, ncp) log_dnt(x, df, ncp),
    log_cdf = function(x, df, ncp) log_pnt(x, df, ncp),
    log_ccdf = function(x, df, ncp) log_pnt(-x, df, -ncp),
    quantile = function(p, df, ncp) standard_qnt(p, df, ncp)
  ),
  student = list(
    density = function(x, location, scale, df) t.density((x - location) / scale, df) - log(scale),
    log_cdf = function(x, location, scale, df) t.log_cdf((x - location) / scale, df),
    log_ccdf = function(x, location, scale, df) t.log_ccdf((x - location) / scale, df),
    quantile = function(p, location, scale, df) location + scale * t.quantile(p, df)
  ),
  student_ncp = list(
    density = function(x, ncp, scale, df) t_ncp.density(x / scale, df, ncp) - log(scale),
    log_cdf = function(x, ncp, scale, df) t_ncp.log_cdf(x / scale, df, ncp),
    log_ccdf = function(x, ncp, scale, df) t_ncp.log_ccdf(x / scale, df, ncp),
    quantile = function(p, ncp, scale, df) scale * t_ncp.quantile(p, df, ncp)
  ),
  cauchy = list(
    density = function(x, location = 0, scale = 1) -log(pi * scale) - log1p(((x - location) / scale)^2),
    log_cdf = function(x, location, scale) {
      angle <- atan2(require_valid(scale > 0, scale), measure_distance(x, location)) / pi
      ifelse(x < location, log(angle), log1p(-angle))
    },
    log_ccdf = function(x, location, scale) cauchy.log_cdf(location, x, scale),
    quantile = function(p, location, scale) {
      standard <- ifelse(p < 0.5, -1, 1) / tan(pi * ifelse(p < 0.5, p, 1 - p))
      location + require_valid(scale >= 0 & p >= 0 & p <= 1, scale) * standard
    }
  ),
  logis = list(
    density = function(x, location = 0, scale = 1) {
      distance <- abs((x - location) / scale)
      -distance - 2 * log1p(exp(-distance)) - log(scale)
    },
    log_cdf = function(x, location, scale) -log1p_exp((location - x) / require_valid(scale > 0, scale)),
    log_ccdf = function(x, location, scale) logis.log_cdf(location, x, scale),
    quantile = function(p, location, scale) location + require_valid(scale >= 0, scale) * logit(p)
  ),
  laplace = list(
    density = function(x, location, rate) log(rate / 2) - rate * abs(x - location),
    log_cdf = function(x, location, rate) {
      tail <- -log(2) - require_valid(rate > 0, rate) * measure_distance(x, location)
      ifelse(x < location, tail, log1m_exp(tail))
    },
    log_ccdf = function(x, location, rate) laplace.log_cdf(location, x, rate),
    quantile = function(p, location, rate) location + ifelse(p < 0.5, log(2 * p), -log(2 - 2 * p)) / rate
  ),
  unif = list(
    density = function(x, min = 0, max = 1) {
      require_valid(min < max, ifelse(x >= min & x <= max, -log(max - min), -Inf))
    },
    log_cdf = function(x, min, max) {
      require_valid(min <= max, ifelse(x >= max, 0, log(pmax((x - min) / (max - min), 0))))
    },
    log_ccdf = function(x, min, max) {
      require_valid(min <= max, ifelse(x >= max, -Inf, log(pmin((max - x) / (max - min), 1))))
    },
    quantile = function(p, min, max) require_valid(min <= max & p >= 0 & p <= 1, min + p * (max - min))
  ),
  exp = list(
    density = function(x, rate = 1) restrict_support(x >= 0, rate >= 0, log(rate) - rate * x),
    log_cdf = function(x, rate) log1m_exp(exp.log_ccdf(x, rate)),
    log_ccdf = function(x, rate) -require_valid(rate >= 0, rate) * pmax(x, 0),
    quantile = function(p, rate) require_valid(rate >= 0 & p >= 0, -log1p(-p) / rate)
  ),
  gamma = list(
    density = function(x, shape, rate = 1) {
      value <- log(shape) - stirling(shape) - half_deviance(shape, x * rate) - log(x)
      restrict_positive(x, shape >= 0 & rate >= 0, value, get_limit(shape, log(rate)))
    },
    log_cdf = function(x, shape, rate) log_pgamma(x * require_valid(rate >= 0, rate), shape, 1),
    log_ccdf = function(x, shape, rate) log_pgamma(x * require_valid(rate >= 0, rate), shape, 0),
    quantile = function(p, shape, rate) standard_qgamma(p, shape) / require_valid(rate >= 0, rate)
  ),
  gamma_scale = list(
    density = function(x, shape, scale) gamma.density(x, shape, 1 / require_valid(scale > 0, scale)),
    log_cdf = function(x, shape, scale) gamma.log_cdf(x, shape, 1 / scale),
    log_ccdf = function(x, shape, scale) gamma.log_ccdf(x, shape, 1 / scale),
    quantile = function(p, shape, scale) gamma.quantile(p, shape, 1 / scale)
  ),
  generalised = list(
    density = function(x, shape, rate, power) {
      value <- log(power / x) + shape * power * log(rate * x) - (rate * x)^power - lgamma(shape)
      restrict_positive(x, shape > 0, value, get_limit(shape * power, log(power * rate) - lgamma(shape)))
    },
    log_cdf = function(x, shape, rate, power) gamma.log_cdf((rate * pmax(x, 0))^power, shape, 1),
    log_ccdf = function(x, shape, rate, power) gamma.log_ccdf((rate * pmax(x, 0))^power, shape, 1),
    quantile = function(p, shape, rate, power) standard_qgamma(p, shape)^(1 / power) / rate
  ),
  chisq = list(
    density = function(x, df) gamma.density(x, df / 2, 0.5),
    log_cdf = function(x, df) gamma.log_cdf(x, df / 2, 0.5),
    log_ccdf = function(x, df) gamma.log_ccdf(x, df / 2, 0.5),
    quantile = function(p, df) gamma.quantile(p, df / 2, 0.5)
  ),
  chisq_ncp = list(
    density = function(x, df, ncp) log_dnchisq(x, df, ncp),
    log_cdf = function(x, df, ncp) log_pnchisq(x, df, ncp),
    log_ccdf = function(x, df, ncp) log1m_exp(log_pnchisq(x, df, ncp)),
    quantile = function(p, df, ncp) standard_qnchisq(p, df, ncp)
  ),
  weibull = list(
    density = function(x, shape, scale = 1) {
      hazard <- log(require_valid(shape > 0, shape)) - log(scale) + (shape - 1) * log(x / scale)
      restrict_positive(x, shape > 0 & scale > 0, hazard - (x / scale)^shape, get_limit(shape, -log(scale)))
    },
    log_cdf = function(x, shape, scale) log1m_exp(weibull.log_ccdf(x, shape, scale)),
    log_ccdf = function(x, shape, scale) require_valid(shape > 0 & scale > 0, -(pmax(x, 0) / scale)^shape),
    quantile = function(p, shape, scale) require_valid(shape > 0 & scale > 0, scale * exp.quantile(p, 1)^(1 / shape))
  ),
  weibull_rate = list(
    density = function(x, shape, rate) {
      value <- log(shape) + log(rate) + (shape - 1) * log(x) - rate * x^shape
      restrict_positive(x, shape > 0 & rate > 0, value, get_limit(shape, log(rate)))
    },
    log_cdf = function(x, shape, rate) exp.log_cdf(pmax(x, 0)^shape, rate),
    log_ccdf = function(x, shape, rate) exp.log_ccdf(pmax(x, 0)^shape, rate),
    quantile = function(p, shape, rate) exp.quantile(p, rate)^(1 / shape)
  ),
  pareto = list(
    density = function(x, shape, x_min) {
      restrict_support(x >= x_min, shape > 0, log(shape / x) + shape * log(x_min / x))
    },
    log_cdf = function(x, shape, x_min) log1m_exp(pareto.log_ccdf(x, shape, x_min)),
    log_ccdf = function(x, shape, x_min) shape * log(x_min / pmax(x, x_min)),
    quantile = function(p, shape, x_min) x_min * exp(exp.quantile(p, shape))
  ),
  beta = list(
    density = function(x, shape1, shape2) {
      value <- compute_binomial(shape1, shape2, x, 1 - x) - log(1 / shape1 + 1 / shape2) - log(x) - log1p(-x)
      boundary <- ifelse(x == 0, get_limit(shape1, log(shape2)), ifelse(x == 1, get_limit(shape2, log(shape1)), -Inf))
      ifelse(x > 0 & x < 1, value, require_valid(shape1 >= 0 & shape2 >= 0, boundary))
    },
    log_cdf = function(x, shape1, shape2) log_pbeta(x, shape1, shape2),
    log_ccdf = function(x, shape1, shape2) log1m_exp(log_pbeta(x, shape1, shape2)),
    quantile = function(p, shape1, shape2) standard_qbeta(p, shape1, shape2)
  ),
  f = list(
    density = function(x, df1, df2) {
      odds <- x * df1 / df2
      value <- df1 / 2 * log(odds) - (df1 + df2) / 2 * log1p(odds) - log(x) - lbeta(df1 / 2, df2 / 2)
      restrict_positive(x, df1 > 0 & df2 > 0, value, get_limit(df1 / 2, 0))
    },
    log_cdf = function(x, df1, df2) f.log_ccdf(1 / abs(pmax(x, 0)), df2, df1),
    log_ccdf = function(x, df1, df2) {
      require_valid(df1 > 0 & df2 > 0, log_pbeta(1 / (1 + df1 / df2 * pmax(x, 0)), df2 / 2, df1 / 2))
    },
    quantile = function(p, df1, df2) {
      df2 / df1 * standard_qbeta(p, df1 / 2, df2 / 2) / standard_qbeta(1 - p, df2 / 2, df1 / 2)
    }
  ),
  # A precision is scaled gamma if its sd is half t.
  scaled_gamma = list(
    density = function(x, scale, df) f.density(scale^2 * x, df, 1) + 2 * log(scale),
    log_cdf = function(x, scale, df) f.log_cdf(scale^2 * x, df, 1),
    log_ccdf = function(x, scale, df) f.log_ccdf(scale^2 * x, df, 1),
    quantile = function(p, scale, df) f.quantile(p, df, 1) / scale^2
  ),
  half_cauchy = list(
    density = function(x, scale) ifelse(x >= 0, log(2) + cauchy.density(x, 0, scale), -Inf),
    log_cdf = function(x, scale) log(atan2(pmax(x, 0), scale) * 2 / pi),
    log_ccdf = function(x, scale) log(atan2(scale, pmax(x, 0)) * 2 / pi),
    quantile = function(p, scale) cauchy.quantile(require_valid(p >= 0, (1 + p) / 2), 0, scale)
  ),
  pois = list(
    density = function(x, lambda) restrict_support(is_count(x), lambda >= 0, -stirling(x) - half_deviance(x, lambda)),
    log_cdf = function(x, lambda) restrict_support(x >= 0, lambda >= 0, gamma.log_ccdf(1, floor(x) + 1, lambda)),
    log_ccdf = function(x, lambda) {
      ifelse(x >= 0, gamma.log_cdf(1, floor(x) + 1, lambda), require_valid(lambda >= 0, 0))
    },
    quantile = function(p, lambda) standard_qpois(p, lambda)
  ),
  binom = list(
    density = function(x, size, prob) {
      valid <- prob >= 0 & prob <= 1
      general <- restrict_support(is_count(x) & x <= size, valid, compute_binomial(x, size - x, prob, 1 - prob))
      ifelse(
        size == 1, bernoulli(x, prob),
        require_valid(is_count(size), ifelse(size == 0, require_valid(valid, general), general))
      )
    },
    log_cdf = function(x, size, prob) log1m_exp(binom.log_ccdf(x, size, prob)),
    log_ccdf = function(x, size, prob) {
      value <- ifelse(x < 0, 0, ifelse(x < size, log_pbeta(prob, floor(x) + 1, size - floor(x)), -Inf))
      require_valid(is_count(size) & prob >= 0 & prob <= 1, value)
    },
    quantile = function(p, size, prob) standard_qbinom(p, size, prob)
  ),
  nbinom = list(
    density = function(x, size, prob) compute_nbinom(x, size, require_valid(prob > 0, prob), 1 - prob),
    log_cdf = function(x, size, prob) {
      require_valid(size >= 0 & prob > 0 & prob <= 1, ifelse(x < 0, -Inf, log_pbeta(prob, size, floor(x) + 1)))
    },
    log_ccdf = function(x, size, prob) log1m_exp(nbinom.log_cdf(x, size, prob)),
    quantile = function(p, size, prob) standard_qnbinom(p, size, prob)
  ),
  nbinom_mu = list(
    density = function(x, size, mu) {
      # The Poisson limit is reached long before the size is infinite.
      size <- pmin(size, 1e100)
      compute_nbinom(x, size, size / (size + require_valid(mu >= 0, mu)), mu / (size + mu))
    },
    log_cdf = function(x, size, mu) log1m_exp(nbinom_mu.log_ccdf(x, size, mu)),
    log_ccdf = function(x, size, mu) {
      require_valid(size >= 0 & mu >= 0, ifelse(x < 0, 0, log_pbeta(mu / (size + mu), floor(x) + 1, size)))
    },
    quantile = function(p, size, mu) nbinom.quantile(p, size, size / (size + mu))
  ),
  geom = list(
    density = function(x, prob) nbinom.density(x, 1, prob),
    log_cdf = function(x, prob) log1m_exp(geom.log_ccdf(x, prob)),
    log_ccdf = function(x, prob) require_valid(prob > 0 & prob <= 1, ifelse(x < 0, 0, (floor(x) + 1) * log1p(-prob))),
    quantile = function(p, prob) nbinom.quantile(p, 1, prob)
  ),
  beta_binomial = list(
    density = function(x, shape1, shape2, size) {
      value <- lchoose(size, x) + lbeta(x + shape1, size - x + shape2) - lbeta(shape1, shape2)
      restrict_support(is_count(x) & x <= size, shape1 > 0 & shape2 > 0, value)
    }
  ),
  hyper = list(
    density = function(x, m, n, k) {
      value <- ifelse(is_count(x), lchoose(m, x) + lchoose(n, k - x) - lchoose(m + n, k), -Inf)
      require_valid(is_count(m) & is_count(n) & is_count(k) & k <= m + n, value)
    }
  )
)
