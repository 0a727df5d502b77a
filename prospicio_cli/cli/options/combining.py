"""The options that say how members are combined."""

from dataclasses import replace
from typing import Annotated

from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.reading import CellsOption, TrainingOptions
from prospicio_cli.cli.options.shared import Seldom, declare
from prospicio_cli.settings.combining import CombineOptions, Rule, Scope
from prospicio_cli.settings.reading import InputOptions, LossName, Scoring

_COMBINING = "Combining"
_TUNING = Seldom("Methods' settings")
_SCORES = Seldom("Scores")
# Stands for the methods' names until the help is shown, since their table loads NumPy.
METHOD_NAMES = "{methods}"

BalanceOption = Annotated[
    bool, declare(_COMBINING, None, "Rescale the predictions to the actual total.", "--balance")
]


def method_names() -> list[str]:
    from prospicio_cli.ensemble.methods.table import offered_methods

    return offered_methods()


def _combining(
    method: Annotated[
        str,
        declare(
            _COMBINING, "METHOD", f"{METHOD_NAMES}. Default: stack.", autocompletion=method_names
        ),
    ] = CombineOptions.method,
    decay: Annotated[
        float | None,
        declare(_TUNING, "D", "weighted: each place gets D times the next."),
    ] = None,
    rule: Annotated[
        Rule | None,
        declare(_TUNING, "RULE", "committee: cut by youden (default), kappa, prevalence or mpa."),
    ] = None,
    mpa_share: Annotated[
        float | None,
        declare(_TUNING, "SHARE", "Presences that mpa keeps. Default: 0.9."),
    ] = None,
    penalty: Annotated[
        float | None,
        declare(
            _COMBINING,
            "L",
            "Pulls stack weights toward equal, and linear ones toward 0.",
        ),
    ] = None,
    bag: Annotated[
        int | None,
        declare(_COMBINING, "N", "Average the weights of N bootstrap samples."),
    ] = None,
    rounds: Annotated[
        int | None,
        declare(_TUNING, "N", "greedy: picks to try. Default: 50."),
    ] = None,
    concentration: Annotated[
        float | None,
        declare(_TUNING, "C", "bayes: of the Dirichlet prior. Default: 1."),
    ] = None,
    max_steps: Annotated[
        int | None, declare(_TUNING, "N", "The solver's Newton steps. Default: 200.")
    ] = None,
    max_members: Annotated[
        int | None, declare(_COMBINING, "N", "Use the best N members at most.")
    ] = None,
    top: Annotated[
        int | None, declare(_TUNING, "K", "top: how many of the best to average. Default: 5.")
    ] = None,
    discount: Annotated[
        float | None, declare(_TUNING, "D", "In fitting, a time fold counts D times the next.")
    ] = None,
    balance: BalanceOption = False,
    gap: Annotated[
        int | None, declare(_TUNING, "G", "Time folds to skip before each held-out one.")
    ] = None,
    metric: Annotated[
        str | None,
        declare(_COMBINING, "NAME", "Scores members: roc_auc, tss, rmse, r_squared, ..."),
    ] = None,
    min_score: Annotated[
        float | None, declare(_SCORES, "S", "Remove members that score worse.")
    ] = None,
    scope: Annotated[
        Scope,
        declare(
            _SCORES,
            "SCOPE",
            "For names 'learner / representation': all (default), learners (of the best member's "
            "representation) or representations (of its learner).",
        ),
    ] = "all",
) -> CombineOptions:
    return CombineOptions(
        method=method,
        metric=metric,
        min_score=min_score,
        scope=scope,
        decay=decay,
        rule=rule,
        mpa_share=mpa_share,
        penalty=penalty,
        bag=bag,
        rounds=rounds,
        concentration=concentration,
        top=top,
        discount=discount,
        balance=balance,
        gap=gap,
        max_steps=max_steps,
        max_members=max_members,
    )


def _scoring(
    cells: CellsOption = None,
    scores: Annotated[
        str | None, declare(_SCORES, "FILE", "Per-cell scores: candidate,variable,fold,score.")
    ] = None,
) -> Scoring:
    return Scoring(cells=cells, scores=scores)


def _with_loss(
    reading: TrainingOptions,
    loss: Annotated[
        LossName | None, declare(_TUNING, "LOSS", "For numbers: squared (default) or absolute.")
    ] = None,
) -> InputOptions:
    return replace(reading, loss=loss)


FittingOptions = Annotated[InputOptions, From(_with_loss)]
CombiningOptions = Annotated[CombineOptions, From(_combining)]
ScoringOptions = Annotated[Scoring, From(_scoring)]
