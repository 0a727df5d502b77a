"""Each command with its own options and help. It imports its workflow late."""
