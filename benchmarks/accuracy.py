"""How well each combiner predicts new rows, on the public tasks of the arena.

Each task has twelve members' out-of-fold predictions, and their predictions of a test set. A gain
is 100 ln(the best member's test loss / the combiner's). The peers' losses come with the tasks.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import prospicio_cli as prospicio

CASES = Path(os.environ.get("PROSPICIO_CASES", Path(__file__).parents[2] / "shared" / "cases"))
COMBINERS = {
    "auto": "`--method auto`",
    "sklearn": "scikit-learn's stacker",
    "greedy_temperature": "AutoGluon's recipe",
    "stack": "`stack`",
    "mean": "The plain mean",
}
LEVEL = 0.9


def loss_on_test(fit, test):
    predicted, truth = fit.predict(test), test["target"].to_numpy()
    if fit.response == "continuous":
        return np.mean((predicted - truth) ** 2)
    if fit.response == "binary":
        given = np.where(truth == 1, predicted, 1 - predicted)
    else:
        given = predicted[np.arange(truth.size), pd.Index(fit.outputs).get_indexer(truth)]
    return -np.log(given.clip(1e-7, 1 - 1e-7)).mean()


def interval_figures(fit, test):
    """The coverage, and the interval score (Gneiting and Raftery 2007)."""
    found, truth = fit.interval(test, LEVEL), test["target"].to_numpy()
    missed = (found["lower"] - truth).clip(0) + (truth - found["upper"]).clip(0)
    return np.mean(missed == 0), np.mean(found["upper"] - found["lower"] + 2 / (1 - LEVEL) * missed)


def results(arena):
    """The reference table, with our losses and intervals beside it."""
    table = pd.read_csv(arena / "reference.csv", index_col="task")
    for task in table.index:
        oof, test = (pd.read_parquet(arena / task / f"{name}.parquet") for name in ("oof", "test"))
        for method in ("auto", "stack"):
            fit = prospicio.stack(oof, method=method)
            table.loc[task, method] = loss_on_test(fit, test)
            if fit.response == "continuous":
                table.loc[task, [f"{method}_coverage", f"{method}_score"]] = interval_figures(
                    fit, test
                )
    return table


def gains(table):
    return -100 * np.log(table[list(COMBINERS)].div(table["best_member"], axis=0))


def _line(*cells):
    return f"| {' | '.join(cells)} |"


def rows(_):
    table = results(CASES / "arena")
    gain, kinds = gains(table), table["response"].unique()
    yield "\n" + _line("Mean gain", "All", *kinds, "`auto` is ahead on", "At worst behind by")
    yield _line(*["---"] * (len(kinds) + 4))
    for column, name in COMBINERS.items():
        means = [gain[column].mean(), *gain[column].groupby(table["response"]).mean()[kinds]]
        lead = gain["auto"] - gain[column]
        beside = [f"{(lead > 0).sum()} of {lead.size}", f"{-lead.min():.1f}"]
        yield _line(
            name, *(f"{mean:.1f}" for mean in means), *(["", ""] if column == "auto" else beside)
        )
    yield "\n" + _line(f"{LEVEL:.0%} intervals", "Mean coverage", "Lowest", "Interval score")
    yield _line(*["---"] * 4)
    for method in ("stack", "auto"):
        coverage, score = (
            table[f"{method}_coverage"],
            table[f"{method}_score"] / table["interval_score"],
        )
        figures = f"{coverage.mean():.1%}", f"{coverage.min():.1%}", f"{score.mean() - 1:+.1%}"
        yield _line(COMBINERS[method], *figures)
