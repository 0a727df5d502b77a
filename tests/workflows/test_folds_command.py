"""`folds`: balance, groups, repeats, periods, and independence of the file's form."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prospicio_cli.stats.folds.making import deal_groups, dense


@pytest.fixture
def people(write):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "id": np.arange(600) * 3,
            "kind": rng.choice(["a", "b", "c"], 600, p=[0.7, 0.2, 0.1]),
            "site": [f"s{n}" for n in rng.integers(60, size=600)],
            "amount": rng.lognormal(size=600),
        }
    )
    write("data.csv", dict(table))
    return table


def folded(cli, *options):
    return pd.DataFrame(cli("folds", "data.csv", *options).rows)


def test_plain_folds_are_even_and_numbered_from_one(cli, write):
    write("data.csv", x=range(13))
    table = folded(cli)
    assert list(table) == ["id", "fold"]
    assert list(table.id) == [str(n) for n in range(1, 14)]
    assert Counter(table.fold) == {"1": 3, "2": 3, "3": 3, "4": 2, "5": 2}
    assert not table.equals(folded(cli, "--seed", 1))


def test_each_class_differs_by_at_most_one_row_between_folds(cli, people):
    counts = pd.crosstab(folded(cli, "--stratify", "kind", "--k", 7).fold, people.kind)
    assert (counts.max() - counts.min()).max() <= 1


def test_a_continuous_column_is_spread_by_its_quantiles(cli, people):
    counts = pd.crosstab(folded(cli, "--stratify", "amount").fold, pd.qcut(people.amount, 10))
    assert (counts == 12).all(axis=None)


def test_groups_stay_whole_and_classes_even_in_every_repeat(cli, people):
    table = folded(cli, "--group", "site", "--stratify", "kind", "--repeats", 3)
    assert list(table) == ["id", "fold", "group", "repeat"]
    assert (table.groupby(["repeat", "group"]).fold.nunique() == 1).all()
    dealt = [tuple(own.fold) for _, own in table.groupby("repeat")]
    assert len(set(dealt)) == 3
    for fold in dealt:
        shares = pd.crosstab(np.array(fold), people.kind, normalize="columns")
        assert (abs(shares - 0.2) < 0.05).all(axis=None)


@pytest.mark.parametrize(
    "options", [(), ("--stratify", "amount"), ("--group", "site", "--stratify", "kind")]
)
def test_folds_depend_on_neither_row_order_nor_file_format(cli, people, options):
    people.sample(frac=1, random_state=0).to_parquet("shuffled.parquet", index=False)
    text = people.iloc[::-1].to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    Path("untidy.csv").write_text("My study\r\n" + text + ";;;\r\n", encoding="utf-16", newline="")
    found = [
        {row["id"]: row["fold"] for row in cli("folds", name, *options).rows}
        for name in ("data.csv", "shuffled.parquet", "untidy.csv")
    ]
    assert found[0] == found[1] == found[2]


@given(groups=st.lists(st.integers(0, 9), min_size=2), k=st.integers(2, 5), seed=st.integers(0, 99))
def test_no_fold_is_empty_and_no_group_divided(groups, k, seed):
    codes, rng = np.array([*groups, *range(10, 10 + k)]), np.random.default_rng(seed)
    strata = rng.integers(3, size=codes.size)
    fold = deal_groups(dense(codes), strata, k, rng).of_row
    assert set(fold) == set(range(k))
    assert len(set(zip(codes, fold, strict=True))) == len(set(codes))


def test_each_value_is_a_fold(cli, write):
    write("data.csv", site=["s10", "s2", "s10", "s1"])
    assert list(folded(cli, "--per", "site").fold) == ["3", "2", "3", "1"]


@pytest.mark.parametrize("period", ["week", "month", "quarter", "year"])
def test_calendar_periods_match_pandas(cli, write, period):
    days = np.random.default_rng(0).integers(900, size=200)
    dates = pd.Series(pd.Timestamp("2019-11-20") + pd.to_timedelta(days, unit="D"))
    write("data.csv", id=range(200), day=dates.dt.strftime("%d %b %Y"))
    table = folded(cli, "--time", "day", "--period", period)
    expected = pd.factorize(dates.dt.to_period(period[0].upper()), sort=True)[0] + 1
    assert list(table.time_fold.astype(int)) == list(expected)


def test_periods_of_days_and_of_numbers_start_at_the_earliest_time(cli, write):
    days = ["2024-01-10", "2024-01-03", "2024-01-09", "2024-03-01"]
    write("data.csv", day=days, t=[0.3, 0, 0.29, 0.2])
    assert list(folded(cli, "--time", "day", "--period", "7d").time_fold) == list("2113")
    assert list(folded(cli, "--time", "t", "--period", 0.1, "--unordered").fold) == list("3122")


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ("--k 5", "4 rows cannot fill 5 folds"),
        ("--group site --k 3", "2 groups"),
        ("--stratify nope", "--stratify"),
        ("--per site --k 2", "no effect"),
        ("--period month", "--time"),
        ("--time day", "--period"),
        ("--time day --period month", "--date-format"),
        ("--time day --period 7", "7d"),
        ("--time t --period nan", "unknown"),
        ("--time t --period 100", "one fold"),
        ("--time gap --period 1", "data row 2"),
        ("--time t --period 1 --group site", "more than one fold"),
        ("--id site --k 2", "repeated"),
    ],
)
def test_refusals(cli, write, options, naming):
    days = ["03/04/2024", "04/04/2024", "03/05/2024", "01/02/2024"]
    write("data.csv", site=list("aabb"), day=days, t=range(4), gap=[1, None, 2, 3])
    cli.refuses("folds", "data.csv", *options.split(), "-o", "folds.csv", naming=naming)


def test_very_many_groups_beside_a_giant_still_give_even_folds():
    rng = np.random.default_rng(0)
    groups = dense(np.concatenate([np.zeros(15_000), rng.integers(1, 30_000, 85_000)]))
    rare = np.isin(np.arange(groups.size), rng.choice(np.arange(15_000, groups.size), 50, False))
    fold = deal_groups(groups, rare.astype(int), 5, rng).of_row
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
    assert np.ptp(np.bincount(fold)) <= 10
    assert np.ptp(np.bincount(fold[rare])) <= 2


def test_a_time_of_day_moves_a_row_only_by_its_offset(cli, write):
    times = ["2024-01-31T23:59:59.5", "2024-01-31 23:30Z", "2024-01-31T23:30-02:00", "2024-02-01"]
    write("data.csv", at=times)
    assert list(folded(cli, "--time", "at", "--period", "month").time_fold) == list("1122")


def test_a_row_is_numbered_though_the_columns_in_use_are_empty(cli):
    Path("data.csv").write_text("a,b\n1,1\n,2\n,\n4,4\n")
    assert list(folded(cli, "--k", 3).id) == ["1", "2", "3"]


@pytest.fixture
def sites(write):
    rng = np.random.default_rng(3)
    x, y = rng.uniform(-500, 500, (2, 3000)).round(1)
    species = {f"s{i}": 1 * (rng.random(3000) < p) for i, p in enumerate([0.004, 0.02, 0.3, 0.01])}
    table = pd.DataFrame({"id": np.arange(3000), "x": x, "y": y} | species)
    table.to_csv("sites.csv", index=False)
    return table


SPECIES = [word for i in range(4) for word in ("--stratify", f"s{i}")]


def test_blocks_stay_whole_and_are_written_as_the_group(cli, sites):
    blocks = ("--blocks", "x,y", "--block-size", 100)
    found = sites.join(
        pd.DataFrame(cli("folds", "sites.csv", *blocks, *SPECIES).rows)[["fold", "group"]]
    )
    assert list(found.group) == [
        f"x{x // 100:.0f}y{y // 100:.0f}" for x, y in zip(sites.x + 0.0, sites.y + 0.0, strict=True)
    ]
    assert found.groupby("group").fold.nunique().max() == 1
    assert found.groupby("fold")[["s0", "s1", "s3"]].sum().min().min() >= 2
    assert found.fold.value_counts().min() > 500


def test_several_species_are_each_spread_evenly_in_any_row_order(cli, sites):
    folds = pd.DataFrame(cli("folds", "sites.csv", *SPECIES).rows)
    counts = sites.groupby(folds.fold)[["s0", "s1", "s2", "s3"]].sum()
    assert ((counts.max() - counts.min()) <= [1, 1, 4, 1]).all()
    assert np.ptp(folds.fold.value_counts()) <= 6
    sites[::-1].to_csv("sites.csv", index=False)
    assert [row["fold"] for row in cli("folds", "sites.csv", *SPECIES).rows] == list(
        folds.fold[::-1]
    )


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ("--blocks x,y", "--block-size"),
        ("--block-size 5", "--blocks"),
        ("--blocks x --block-size 5", "two columns"),
        ("--blocks x,z --block-size 5", "'z'"),
        ("--blocks x,y --block-size 5000", "4 blocks"),
        ("--blocks x,y --block-size 100 --group s2", "several blocks"),
        ("--blocks x,y --block-size 100 --per s2", "no effect"),
    ],
)
def test_refusals_of_blocks(cli, sites, options, naming):
    cli.refuses("folds", "sites.csv", *options.split(), naming=naming)
