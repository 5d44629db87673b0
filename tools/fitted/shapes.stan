// Parameters of many shapes and constraints, one of them named like a gradient column.
// Stan 2.26 and later write the last two as `array[2] simplex[3] r` and `array[3] vector[2] v`.
data {
  int<lower=0> K;
}
parameters {
  simplex[3] w;
  real<lower=0, upper=1> g_a;
  real a;
  matrix[2, 3] m;
  vector[1] one;
  vector[K] none;
  cov_matrix[2] S;
  simplex[3] r[2];
  vector[2] v[3];
}
transformed parameters {
  real odds = g_a / (1 - g_a);
}
model {
  w ~ dirichlet([4, 6, 8]');
  g_a ~ beta(5, 3);
  a ~ normal(1, 2);
  to_vector(m) ~ normal([1, 2, 3, 4, 5, 6]', 1);
  one ~ std_normal();
  for (k in 1:3) v[k] ~ normal([k, 10 * k]', 1);
  none ~ std_normal();
  S ~ wishart(12, [[1, 0], [0, 1]]);
  for (k in 1:2) r[k] ~ dirichlet([4 * k, 6, 8]');
}
generated quantities {
  int z = bernoulli_rng(g_a);
}
