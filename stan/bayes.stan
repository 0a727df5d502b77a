// Bayesian stacking: one set of weights for all rows, under a symmetric Dirichlet prior.
data {
  int<lower=1> N; // Rows.
  int<lower=2> K; // Members.
  matrix<lower=0>[K, N] densities; // Held out, as shares of each row's highest.
  vector<lower=0>[N] count; // Row weights.
  real<lower=0> concentration;

  // A normal approximation to the log weights, up to a common shift. It sets the sampler's
  // coordinates, so it changes the speed and not the result.
  vector[K] centre;
  matrix[K, K - 1] root;
}
transformed data {
  matrix[N, K] p = densities';
}
parameters {
  vector[K - 1] z;
}
transformed parameters {
  vector[K] log_w = log_softmax(centre + root * z);
}
model {
  // The Dirichlet density times the Jacobian of the weights in z, which is their product.
  target += concentration * sum(log_w);
  target += dot_product(count, log(p * exp(log_w)));
}
