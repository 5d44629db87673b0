# Formulas (see graph-formulas.R) that only BUGS models use. Where JAGS's manual and its source differ, they follow the
# source (4.3.2 and 5.0.0, under src/modules).

bugs_formulas <- list(
  # As in C, a comparison with NaN is false, and NaN is true as a condition.
  c_greater = function(x, y) c_less(y, x),
  c_greater_equal = function(x, y) c_less_equal(y, x),
  c_equal = function(x, y) replace_na(x == y, 0),
  c_not_equal = function(x, y) replace_na(x != y, 1),
  c_not = function(x) replace_na(x == 0, 0),
  c_and = function(x, y) replace_na(x & y, 1),
  c_or = function(x, y) replace_na(x | y, 1),
  c_select = function(test, yes, no) ifelse(replace_na(test, 1), yes, no),
  is_nonnegative = function(x) c_less_equal(0, x),
  # The tolerance is 16 machine epsilons.
  is_nearly_equal = function(x, y) c_less(abs(x - y), 0x1p-48),

  round_half_up = function(x) floor(x + 0.5),
  # Only the fractional part is scaled, which decides near-ties: 1.15 rounds to 1.1, though 1.15 * 10 is 11.5.
  round_to_digits = function(x, digits) {
    digits <- floor(digits + 0.5)
    scale <- 10^abs(digits)
    whole <- trunc(x)
    rounded <- ifelse(digits > 0, (whole * scale + nearest((x - whole) * scale)) / scale, nearest(x / scale) * scale)
    ifelse(abs(x) == Inf, x, rounded)
  },
  # At a finite `x`, a probability that underflows or rounds to 1 is moved inwards by one machine epsilon.
  inverse_probit = function(x) {
    p <- standard_pnorm(x)
    margin <- 0x1p-52 * (abs(x) < Inf)
    ifelse(p == 1, 1 - margin, ifelse(p < 0x1p-1022, margin, p))
  },
  bessel_i = function(x, order, is_scaled) scaled_bessel_i(x, order) * ifelse(is_scaled, 1, exp(x)),
  bessel_k = function(x, order, is_scaled) scaled_bessel_k(x, order) * ifelse(is_scaled, 1, exp(-x)),
  cloglog = function(p) log(-log1p(-p)),
  icloglog = function(x) -expm1(-exp(x)),
  is_ranked_before = function(x, y, if_tied) ifelse(if_tied, x <= y, x < y),
  select_if_equal = function(x, y, value) (x == y) * value,
  compute_segment_increment = function(x, from, to, low, high) {
    (pmin(pmax(x, from), to) - from) / (to - from) * (high - low)
  },

  require_positive = function(x) require_valid(x > 0, x),
  # JAGS's limit on the non-centrality parameter of a t distribution.
  require_small_ncp = function(ncp, value) require_valid(abs(ncp) <= 37.62, value),
  restrict_minimum = function(x, lower, value) ifelse(x >= lower, value, -Inf),
  restrict_interval = function(x, lower, upper, value) ifelse(x >= lower & x <= upper, value, -Inf),
  is_in_category = function(category, lower, x, upper) ifelse(category == 0, 1, lower < x) * (x <= upper),
  # The log probability of an interval, from the smaller tails for accuracy.
  compute_interval_log_mass = function(cdf_lower, cdf_upper, ccdf_lower, ccdf_upper) {
    from_cdf <- cdf_upper + log1m_exp(cdf_lower - cdf_upper)
    ifelse(cdf_lower < -log(2), from_cdf, ccdf_lower + log1m_exp(ccdf_upper - ccdf_lower))
  },
  # NaN where the interval is so far into the upper tail that its probability has under three significant digits.
  interpolate_probability = function(fraction, log_lower, log_upper) {
    require_valid(log_upper - log_lower > 1e-13, exp(log_lower) + fraction * (exp(log_upper) - exp(log_lower)))
  },
  absorbing_divide = function(x, y) ifelse(x == 0, 0, x / y),
  compute_sample_term = function(x, weight) ifelse(x == 0, 0, ifelse(x == 1, log(weight), -Inf)),
  compute_dirichlet_term = function(x, shape) {
    ifelse(shape > 0, multiply_log(shape - 1, x) - lgamma(shape), ifelse(shape == 0 & x == 0, 0, -Inf))
  },
  sum_wishart_terms = function(half_log_det, half_log_det_scale, trace, df, dim) {
    constant <- df * half_log_det_scale - df * dim / 2 * log(2) - dim * (dim - 1) / 4 * log(pi)
    constant + (df - dim - 1) * half_log_det - trace / 2
  },
  # The part for one diagonal entry `x`, with an equal fraction of the terms that they share.
  compute_scaled_wishart_term = function(x, scale, half_log_det, df, dim) {
    k <- dim + df - 1
    constant <- k / 2 * log(df) + lgamma((k + 1) / 2) + (dim - 3) / 4 * log(pi) - log(require_valid(scale > 0, scale))
    constant + (df - 2) / dim * half_log_det - (k + 1) / 2 * log(df * x + 1 / scale^2)
  }
)
