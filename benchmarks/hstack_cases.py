"""Held-out log scores of `hstack` against constant weights, on two public data sets.

Run as `python benchmarks/hstack_cases.py`. docs/hstack.md holds the table that it prints.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import PROSPICIO
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

CASES = Path(os.environ.get("PROSPICIO_CASES", Path(__file__).parents[2] / "shared" / "cases"))
FOLDS = 5
WELLS_COVARIATES = [
    *("--discrete", "schooling", "--discrete", "assoc"),
    *("--continuous", "distance", "--continuous", "log_arsenic", "--transform", "relu"),
]


def wells(train=slice(None)):
    """Six logistic members: out of fold on the rows `train`, and fitted to those for the rest."""
    raw = pd.read_csv(CASES / "wells" / "wells.csv")
    arsenic, log, far, school = raw.arsenic, np.log(raw.arsenic), raw.dist / 100, raw.educ / 4
    designs = [
        [far, arsenic],
        [far, log],
        [far, arsenic, school, raw.assoc],
        [far, log, school, raw.assoc],
        [far, log, school, far * school, log * school, raw.assoc],
        [far, far**2, log, log**2, school, school**2],
    ]
    y, folds = raw.switched.to_numpy(), KFold(10, shuffle=True, random_state=0)
    table = pd.DataFrame({"y": y, "schooling": np.digitize(raw.educ, [1, 6, 12])})
    table = table.assign(assoc=raw.assoc, distance=far, log_arsenic=log)
    for number, design in enumerate(designs):
        x, model = np.transpose(design), LogisticRegression()
        p = model.fit(x[train], y[train]).predict_proba(x)[:, 1]
        p[train] = cross_val_predict(model, x[train], y[train], cv=folds, method="predict_proba")[
            :, 1
        ]
        table[f"m{number}"] = p
    return table


def utah(_train=None):
    table = pd.read_csv(CASES / "utah-trees" / "SPDATA.txt", sep="\t")
    return table.rename(columns={"OBSERVED": "y"})


def held_out_scores(table_for, command, folder):
    """Each row's log score, under weights fitted without its fold."""
    scores = np.empty(len(table_for(slice(None))))
    for train, test in KFold(FOLDS, shuffle=True, random_state=1).split(scores):
        table = table_for(train)
        table.iloc[train].to_csv(folder / "train.csv", index=False)
        table.iloc[test].to_csv(folder / "test.csv", index=False)
        for arguments in (
            [*command, "train.csv", "-o", "fit.json"],
            ["predict", "fit.json", "test.csv", "-o", "p.csv"],
        ):
            subprocess.run([PROSPICIO, *arguments], cwd=folder, check=True, capture_output=True)
        p = pd.read_csv(folder / "p.csv").prediction.clip(1e-7, 1 - 1e-7)
        scores[test] = np.log(np.where(table.y.iloc[test], p, 1 - p))
    return scores


def main():
    print("| Data | Weights | Mean log score | Total gain over `stack` | Standard error |")
    print("|---|---|---|---|---|")
    for name, table_for, members, covariates in (
        ("wells", wells, ["--use", "m?"], WELLS_COVARIATES),
        ("utah-trees", utah, ["--drop", "SPECIES"], ["--discrete", "SPECIES"]),
    ):
        commands = {
            "stack": ["stack", *members],
            "hstack": ["hstack", *covariates],
            "hstack --partial-pooling": ["hstack", *covariates, "--partial-pooling"],
        }
        if table_for is utah:
            commands["stack --by"] = ["stack", "--by", "SPECIES"]
        with tempfile.TemporaryDirectory() as folder:
            scores = {k: held_out_scores(table_for, c, Path(folder)) for k, c in commands.items()}
        for label, own in scores.items():
            gain = own - scores["stack"]
            against = (
                f"{gain.sum():+.1f} | {gain.std() * gain.size**0.5:.1f}" if gain.any() else "|"
            )
            print(f"| {name} | `{label}` | {own.mean():.4f} | {against} |", flush=True)


if __name__ == "__main__":
    main()
