"""Time folds are put in the one order that their labels admit, which is shown."""

import numpy as np
import pytest
from clean_tables import Problem

PROBLEM = Problem()


@pytest.fixture
def table(write):
    return lambda labels: write("oof.csv", PROBLEM.wide, time_fold=np.resize(labels, 48))


@pytest.mark.parametrize(
    "labels",
    [
        ["Nov 2019", "Dec 2019", "Jan 2020"],
        ["11/2019", "12/2019", "01/2020"],
        ["2019-W51", "2019-W52", "2020-W01"],
        ["201911", "201912", "202001"],
        ["-2", "-1", "0"],
        ["0.5", "1.25", "10"],
    ],
)
def test_the_order_is_shown_first_to_last(cli, table, labels):
    shown = cli("stack", table(labels[::-1])).err
    assert f"Time folds, first to last: {', '.join(labels)}." in shown


@pytest.mark.parametrize(
    ("labels", "date_format"),
    [
        (["11.2019", "12.2019", "02.2020"], "%m.%Y"),
        (["2019.9", "2019.11", "2020.2"], "%Y.%m"),
        (["19-11-20", "19-12-05", "20-01-12"], "%y-%m-%d"),
        (["20112019", "05122019", "12012020"], "%d%m%Y"),
    ],
)
def test_labels_with_two_orders_need_the_format(cli, table, labels, date_format):
    cli.refuses("stack", table(labels), naming="--date-format")
    assert ", ".join(labels) + "." in cli("stack", "oof.csv", "--date-format", date_format).err


@pytest.mark.parametrize("labels", [["lag3", "lag2", "lag1"], ["m11", "m12", "m1", "m2"]])
def test_numbers_that_do_not_rise_with_time_are_refused(cli, table, labels):
    cli.refuses("stack", table(labels), naming="rise with time")
