#!/bin/sh
# Two tariffs for one motor portfolio. Neither knows the area, and hstack learns where each is good.
set -eu
here=$(dirname "$0")
mkdir -p "$here/build"
prospicio oof "$here/../../sample_data/policies.csv" --target claim --models "$here/models.toml" \
    --keep area --work "$here/build/work" -o "$here/build/oof.parquet"
prospicio hstack "$here/build/oof.parquet" --discrete area -o "$here/build/fit.json"
printf 'id,area\ncity,city\ntown,town\ncountry,country\n' |
    prospicio weights "$here/build/fit.json" --at - -o "$here/build/weights.csv"
cat "$here/build/weights.csv"
