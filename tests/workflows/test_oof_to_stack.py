"""What `oof` was told reaches `stack`, through CSV as through Parquet."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

RNG = np.random.default_rng(2)
X = RNG.normal(size=72).round(3)
DATA = {
    "x": X,
    "visits": RNG.poisson(np.exp(X / 2)),
    "outcome": np.where(X + RNG.normal(size=72) > 0, "churned", "stayed"),
    "years": RNG.uniform(0.2, 3, 72).round(2),
}
ESTIMATORS = {
    "visits": ("linear_model.PoissonRegressor", "dummy.DummyRegressor"),
    "outcome": ("linear_model.LogisticRegression", "dummy.DummyClassifier"),
}


def make_oof(cli, write, target, fold, *options):
    Path("models.toml").write_text(
        "".join(
            f'[models.m{number}]\nestimator = "sklearn.{name}"\nfeatures = ["x"]\n'
            for number, name in enumerate(ESTIMATORS[target])
        )
    )
    write("data.csv", DATA | {fold: np.arange(72) // 12})
    for out in ("oof.csv", "oof.parquet"):
        cli("oof", "data.csv", "--models", "models.toml", "--target", target, *options, "-o", out)


@pytest.mark.parametrize(
    ("target", "fold", "options"),
    [
        ("visits", "fold", ["--response", "count", "--row-weight", "years"]),
        ("outcome", "fold", ["--positive", "churned"]),
        ("visits", "time_fold", ["--gap", "1"]),
    ],
)
def test_the_options_need_not_be_given_again(cli, write, target, fold, options):
    make_oof(cli, write, target, fold, *options)
    table = pq.read_table("oof.parquet").replace_schema_metadata()
    pq.write_table(table, "bare.parquet")
    told = cli.stack("bare.parquet", *options)
    untold = cli.run("stack", "bare.parquet", "--json")
    assert untold.code or untold.json["held_out"] != told["held_out"]
    assert cli.stack("oof.csv") == cli.stack("oof.parquet") == told
    assert Path("oof.csv").read_text().startswith("id,target,")


def test_kept_numbers_are_numbers_in_parquet(cli, write):
    make_oof(cli, write, "outcome", "fold", "--positive", "stayed", "--keep", "years")
    assert pq.read_schema("oof.parquet").field("keep:years").type == pa.float64()


@pytest.mark.parametrize("repeats", [[], ["--repeats", "2"]])
def test_a_fold_files_ids_are_not_confused_with_row_numbers(cli, write, repeats):
    Path("models.toml").write_text('[models.m]\nestimator = "sklearn.dummy.DummyRegressor"')
    herds = np.arange(72) // 6
    write("data.csv", Tag=RNG.permutation(72) + 1, herd=herds, y=X)
    write("new.csv", Tag=[501, 502], herd=[1, 2])
    oof = ["oof", "data.csv", "--models", "models.toml", "--folds", "folds.csv"]
    cli("folds", "data.csv", "--group", "herd", *repeats, "-o", "folds.csv")
    cli.refuses(*oof, "--id", "Tag", naming="the same --id")
    cli("folds", "data.csv", "--group", "herd", *repeats, "--id", "Tag", "-o", "folds.csv")
    folds = cli(*oof, "--test", "new.csv", "--test-out", "test.csv").column("fold")
    assert len(set(zip(herds, folds, strict=True))) == 12
    assert Path("test.csv").read_text().splitlines()[1].startswith("501,")
