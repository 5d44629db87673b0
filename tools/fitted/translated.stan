// Every constraint and distribution that steinmc translates, and most of its functions.
functions {
  real shifted_lpdf(real y, data real shift) {
    if (shift > 0) return normal_lpdf(y | shift, 1);
    else return std_normal_lpdf(y);
  }
}
transformed data {
  vector[3] counts = cumulative_sum(rep_vector(2, 3));
  matrix[3, 3] X = diag_matrix(counts) + 0.5;
  array[3] int y;
  array[3] int flags;
  for (n in 1:3) {
    y[n] = n;
    flags[n] = n > 1;
  }
}
parameters {
  real mu;
  real<lower=0> tau;
  vector<offset=mu, multiplier=tau>[3] theta;
  real<upper=mu> below;
  real<lower=below, upper=mu> between;
  array[2] simplex[3] w;
  sum_to_zero_vector[3] contrast;
  ordered[2] cuts;
  positive_ordered[2] rates;
  cholesky_factor_corr[3] L;
  corr_matrix[3] R;
  cov_matrix[2] S;
  cholesky_factor_cov[2] C;
  array[2, 3] vector<lower=0>[2] a;
}
transformed parameters {
  real<lower=0> margin = 9 - mu;
  vector[3] eta = X * theta / 10;
}
model {
  mu ~ shifted(1);
  tau ~ lognormal(0, 0.3);
  theta ~ normal(mu, tau);
  mu - below ~ gamma(4, 2);
  between ~ logistic(0, 1);
  for (k in 1:2) w[k] ~ dirichlet(k * counts);
  contrast ~ student_t(7, 0, tau);
  cuts ~ double_exponential(0, 2);
  rates ~ weibull(3, 2);
  L ~ lkj_corr_cholesky(3);
  target += 3 * log(cholesky_decompose(R)[3, 3]) + normal_lpdf(to_vector(R) | 0, 0.4);
  to_vector(S) ~ normal(1, 0.5);
  to_vector(C') ~ normal(1, 0.5);
  for (i in 1:2) for (j in 1:3) a[i, j] ~ inv_gamma(4 + i, j);
  a[1, 1] ~ exponential(1);
  a[1, 2] ~ chi_square(3);
  a[1, 3] ~ inv_chi_square(3);
  w[1] ~ beta(2, 3);
  w[2] ~ uniform(0, 1 + tau);
  target += cauchy_lcdf(mu | 0, 2) + student_t_lccdf(mu | 3, 0, 2) + log_mix(w[1, 1], -square(mu), -abs(mu));
  y ~ poisson(exp(eta));
  y ~ poisson_log_glm(X, mu / 9, theta / 9);
  y ~ neg_binomial_2(exp(eta), rates[2]);
  y ~ neg_binomial_2_log_glm(X, 0, theta / 9, rates[1]);
  y ~ binomial(4, Phi(eta));
  y ~ binomial_logit(5, eta);
  y ~ ordered_logistic_glm(X, theta / 9, cuts);
  flags ~ bernoulli(softmax(eta));
  flags ~ bernoulli_logit_glm(X, 0, theta / 9);
  y ~ categorical_logit(eta);
  y ~ categorical_logit_glm(X, eta, R / 9);
  flags ~ bernoulli(inv_cloglog(eta));
  theta ~ skew_normal(0, pi(), prod(rates) / dims(X)[2]);
  R ~ lkj_corr(2);
  rep_array(contrast, 2) ~ multi_normal([0, mu, 1]', quad_form_diag(R, counts));
  cuts ~ multi_normal_cholesky(rep_vector(0, 2), [[3, 0], [tau, 2]]);
  counts ~ normal_id_glm(X, mu, theta, 9);
}
generated quantities {
  real total = dot_self(theta) + mean(theta) * sd(theta) + log_sum_exp(theta) + max(theta);
}
