# Total elpd by R's loo, from CmdStan chains or the benchmark's (4, 1000, 10000) array.
paths <- commandArgs(trailingOnly = TRUE)
cores <- as.integer(system("nproc", intern = TRUE))
if (endsWith(paths[1], ".npy")) {
  source <- file(paths[1], "rb")
  invisible(readBin(source, "raw", 128))
  log_lik <- t(matrix(readBin(source, "double", 4e7), nrow = 10000))
} else {
  read_chain <- function(path) as.matrix(data.table::fread(path, skip = 2, drop = "lp__", nThread = cores))
  log_lik <- do.call(rbind, lapply(paths, read_chain))
}
r_eff <- loo::relative_eff(exp(log_lik), chain_id = rep(1:4, each = 1000), cores = cores)
result <- suppressWarnings(loo::loo(log_lik, r_eff = r_eff, cores = cores))
cat(sprintf("%.10f\n", result$estimates["elpd_loo", "Estimate"]))
