#!/bin/sh
# What a forecast hub runs every week: weekly.sh HUB ROUND. With no arguments, on a made-up hub.
set -eu
out="$(dirname "$0")/build"
hub="${1:-$out/hub}"
round="${2:-2026-02-14}"
truth="$hub/target-data/time-series.csv"
mkdir -p "$out"
[ $# -gt 0 ] || python "$(dirname "$0")/make_hub.py" "$hub"

# The median of the designated teams needs no truth.
prospicio combine "$hub/model-output" --where "reference_date=$round" \
    --weights "$hub/auxiliary-data/members.csv" --method median --round \
    -o "$out/$round-hub-median.csv"

# The leaderboard, on all outcomes so far.
prospicio score "$hub/model-output" --truth "$truth" --baseline hub-baseline \
    --metric relative_wis --metric coverage_50 --metric coverage_95 -o "$out/scores.csv"

# A trained ensemble, with a backtest against the median. The hub's own products are no members.
prospicio validate "$hub/model-output" --truth "$truth" --drop 'hub-*' --method auto \
    -o "$out/fit.json"
prospicio predict "$out/fit.json" "$hub/model-output" --where "reference_date=$round" \
    --layout long -o "$out/$round-hub-trained.csv"
prospicio report "$out/fit.json" -o "$out/report.html"
