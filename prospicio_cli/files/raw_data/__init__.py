"""The data that members are fitted on: features, targets and folds."""
