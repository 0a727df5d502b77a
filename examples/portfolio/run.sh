#!/bin/sh
# From policies with exposure to a balanced tariff. Neither member knows the area, and hstack learns
# where each is good. docs/pricing.md explains the steps.
set -eu
cd "$(dirname "$0")"
python make_policies.py build
cd build
prospicio oof policies.csv --models ../models.toml --target paid --exposure years \
    --response tweedie --power 1.5 --keep area --keep age \
    -o oof.parquet --test renewals.csv --test-out renewals.parquet
prospicio hstack oof.parquet --discrete area --balance -o fit.json
prospicio report fit.json oof.parquet -o report.html
prospicio predict fit.json renewals.parquet -o tariff.csv
printf 'id,area\ncity,city\ntown,town\ncountry,country\n' | prospicio weights fit.json --at - -o weights.csv
