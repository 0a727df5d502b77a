"""What the columns of each role mean: targets, classes, folds and covariates."""
