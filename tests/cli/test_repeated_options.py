"""An option that takes one value is not given two."""

import pytest
from clean_tables import Problem


@pytest.mark.parametrize(
    "arguments",
    [
        ["stack", "--method", "mean", "--method=median"],
        ["stack", "-o", "a.json", "--out", "b.json"],
        ["validate", "--seed", "1", "--seed", "2"],
        ["folds", "--group", "glm", "--group", "gbm"],
    ],
)
def test_the_first_value_is_not_dropped(cli, write, arguments):
    cli.refuses(*arguments, write("oof.csv", Problem().wide), naming=arguments[1])


def test_an_option_that_takes_many_values_may_be_repeated(cli, write):
    problem = Problem()
    fit = cli.stack(write("oof.csv", problem.wide), "--use", "glm", "--use", "gbm")
    assert fit["weights"] == problem.weights()
