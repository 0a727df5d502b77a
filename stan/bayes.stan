// Bayesian stacking: one set of weights for all rows, under a symmetric Dirichlet prior.
data {
  int<lower=1> N; // Rows.
  int<lower=2> K; // Members.
  matrix<lower=0>[K, N] densities; // Held out, as shares of each row's highest.
  vector<lower=0>[N] count; // Row weights.
  real<lower=0> concentration;
}
transformed data {
  matrix[N, K] p = densities';
}
parameters {
  simplex[K] w;
}
model {
  w ~ dirichlet(rep_vector(concentration, K));
  target += dot_product(count, log(p * w));
}
