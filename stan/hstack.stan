// Hierarchical stacking (Yao, Pirš, Vehtari and Gelman 2022).
//
// Row i gives the members the weights w_i = softmax(alpha + B x_i), and the log likelihood is the
// sum over rows of log(w_i . p_i), where p_i holds the members' held-out densities.
//
// Every prior that `prospicio hstack` offers is written as independent normal coordinates c:
//
//   (alpha, B) = origin + basis * c
//   c[d] ~ normal(0, delta * sqrt(fixed_variance[d] + sigma_share[d] * square(sigma)))
//   sigma[g] ~ half-normal(0, 1)
//   delta = N^lambda with lambda ~ exponential(rate), or 1
//
// Without pooling each coefficient is a coordinate. With pooling the coordinates are the global
// mean, each member's mean slope in each group, and contrasts between the slopes of a group. A
// scale of 0 leaves its coordinates out. The reference member and the covariates' centring are
// part of `origin` and `basis`. See prospicio_cli/stats/hierarchy_prior.py.
functions {
  // The half-normal value at the same quantile as the standard normal value v.
  real half_normal_value(real v) {
    // The tail's probability underflows near 38, and by 30 its asymptote is within 1e-4.
    return v > 30 ? sqrt(square(v) + 2 * log2()) : -inv_Phi(erfc(v / sqrt2()) / 4);
  }
}
data {
  int<lower=1> N; // Rows.
  int<lower=2> K; // Members.
  int<lower=1, upper=N> U; // Cells of rows with equal covariates; N if each row is its own.
  // The first P of the J terms multiply `covariates`, which start with a row of ones. The others
  // are the levels of F discrete covariates with so many that looking them up is quicker.
  int<lower=1> J;
  int<lower=1, upper=J> P;
  int<lower=0> F;
  matrix[P, U] covariates;
  array[F, U] int<lower=P + 1, upper=J> level;
  array[U + 1] int<lower=1> cell_start;
  matrix<lower=0, upper=1>[K, N] densities; // As shares of each row's highest.
  vector<lower=0>[N] count; // Row weights.

  // The prior. Coefficients are relative to the last member's.
  int<lower=1> D; // Coordinates.
  int<lower=0> G; // Pooling scales.
  int<lower=0, upper=1> adaptive;
  vector[J * (K - 1)] origin;
  matrix[J * (K - 1), D] basis;
  vector<lower=0>[D] fixed_variance;
  matrix<lower=0>[D, G] sigma_share;
  real log_n_over_rate;

  // A normal approximation to the posterior. It sets the sampler's coordinates, so it changes
  // the speed and not the result.
  vector[G + adaptive] v_mean;
  vector<lower=0>[G + adaptive] v_sd;
  vector<lower=0>[D] typical_variance; // The prior variance of c at v_mean.
  vector[D] c_mean;
  matrix[D, D] c_root; // A square root of the covariance.
  vector<lower=0>[D] information; // The precision that the data add to each coordinate.
}
transformed data {
  int M = K - 1;
  matrix[U, P] x = covariates';
  matrix[N, K] p = densities';
  matrix[N, M] p_others = p[ : , 1 : M];
  vector[N] p_last = p[ : , K];
  vector[M] ones = ones_vector(M);
  real longest_row = max(rows_dot_self(x)) + F;
  // The basis is mostly zeros.
  array[size(csr_extract_v(basis))] int basis_columns = csr_extract_v(basis);
  array[J * M + 1] int basis_starts = csr_extract_u(basis);
  vector[size(basis_columns)] basis_values = csr_extract_w(basis);
  vector[D] typical_precision = information + inv(typical_variance);
}
parameters {
  // Both are close to standard normal in the posterior.
  vector[D] z;
  vector[G + adaptive] u;
}
transformed parameters {
  // The normal scores of each sigma, then of lambda: standard normal under the prior.
  vector[G + adaptive] v = v_mean + v_sd .* u;
  vector[D] c;
  real log_prior; // With the Jacobian of c in z.
  {
    vector[D] variance = fixed_variance;
    if (G > 0) {
      vector[G] sigma;
      for (g in 1 : G) {
        sigma[g] = half_normal_value(v[g]);
      }
      variance += sigma_share * square(sigma);
    }
    if (adaptive) {
      // lambda = -log(1 - Phi(v)) / rate, and this is the square of N^lambda.
      variance *= pow(erfc(v[G + 1] / sqrt2()) / 2, -2 * log_n_over_rate);
    }
    // c follows its prior scale where the data say little, and ignores it where they say much.
    // That avoids the funnels of both the centred and the non-centred form.
    vector[D] ratio = typical_precision ./ (information + inv(variance));
    c = ratio .* c_mean + sqrt(ratio) .* (c_root * z);
    log_prior = -0.5 * (dot_self(v) + sum(square(c) ./ variance + log(variance ./ ratio)));
  }
}
model {
  vector[J * M] change = csr_matrix_times_vector(J * M, D, basis_values, basis_columns,
                                                 basis_starts, c);
  matrix[J, M] b = to_matrix(origin + change, J, M);
  real largest_score = sqrt(longest_row * max(columns_dot_self(b))); // By Cauchy-Schwarz.
  target += log_prior;
  // Beyond 1e17, rounding alone could leave a shifted score too large for exp.
  if (U == N && largest_score < 1e17) {
    // Starting from rep_matrix lets `stanc --O1` keep the row-sized matrices as whole arrays
    // (SoA in --debug-mem-patterns), which halves the time.
    matrix[J, M] b_whole = rep_matrix(0 * log_prior, J, M);
    b_whole += b;
    matrix[N, M] scores = x * b_whole[1 : P];
    for (f in 1 : F) {
      scores += b_whole[level[f]];
    }
    if (largest_score < 300) {
      matrix[N, M] odds = exp(scores);
      target += dot_product(count, log((rows_dot_product(odds, p_others) + p_last)
                                       ./ (odds * ones + 1)));
    } else {
      // exp could overflow, so each row's highest score is taken off. fmax would undo SoA.
      vector[N] highest = rep_vector(0 * log_prior, N);
      for (m in 1 : M) {
        vector[N] excess = scores[ : , m] - highest;
        highest += 0.5 * (excess + abs(excess));
      }
      matrix[N, M] odds = exp(scores - rep_matrix(highest, M));
      vector[N] last_odds = exp(-highest);
      target += dot_product(count, log((rows_dot_product(odds, p_others) + p_last .* last_odds)
                                       ./ (odds * ones + last_odds)));
    }
  } else {
    // The same sum with one softmax for each cell: safe for any scores, and quick for few cells.
    matrix[U, M] cell_scores = x * b[1 : P];
    for (f in 1 : F) {
      cell_scores += b[level[f]];
    }
    for (cell in 1 : U) {
      int first = cell_start[cell];
      int last = cell_start[cell + 1] - 1;
      vector[K] w = softmax(append_row(cell_scores[cell]', 0));
      target += dot_product(count[first : last], log(p[first : last] * w));
    }
  }
}
