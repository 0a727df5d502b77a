#!/bin/sh
# Fails unless the ensemble clearly beats every member and a constant on held-out rows.
# The arguments go to `prospicio validate`.
set -eu
summary=$(prospicio validate "$@" --json --quiet)
printf '%s' "$summary" | python3 -c '
import json, sys
summary = json.load(sys.stdin)
print(summary["verdict"])
sys.exit(not summary["gain"])'
