"""The options that say how members are combined."""

from collections.abc import Sequence
from typing import Annotated, Any, get_args

import typer

from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.reading import CellsOption
from prospicio_cli.cli.options.shared import finite, option, positive
from prospicio_cli.errors import InputError
from prospicio_cli.settings import Method, Recipe, Rule, Scope, Scoring, flag

_COMBINING = "Combining"
_SCORES = "Scores"


def _recipe(
    method: Annotated[
        Method, option(_COMBINING, "METHOD", f"{', '.join(get_args(Method))}. Default: stack.")
    ] = "stack",
    decay: Annotated[
        float | None,
        option(
            _COMBINING, "D", "weighted: each place gets D times the next.", min=1, callback=finite
        ),
    ] = None,
    rule: Annotated[
        Rule | None,
        option(_COMBINING, "RULE", "committee: cut by youden (default), kappa, prevalence or mpa."),
    ] = None,
    mpa_share: Annotated[
        float | None,
        option(
            _COMBINING, "SHARE", "Presences that mpa keeps. Default: 0.9.", max=1, callback=positive
        ),
    ] = None,
    penalty: Annotated[
        float | None,
        option(
            _COMBINING,
            "L",
            "Pulls stack weights toward equal, and linear ones toward 0.",
            min=0,
            max=1e6,
        ),
    ] = None,
    bag: Annotated[
        int | None,
        option(_COMBINING, "N", "Average the weights of N bootstrap samples.", min=1, max=100_000),
    ] = None,
    rounds: Annotated[
        int | None,
        option(_COMBINING, "N", "greedy: picks to try. Default: 50.", min=1, max=100_000),
    ] = None,
    concentration: Annotated[
        float | None,
        option(_COMBINING, "C", "bayes: the Dirichlet prior's. Default: 1.", callback=positive),
    ] = None,
    max_steps: Annotated[
        int | None, option(_COMBINING, "N", "The solver's Newton steps. Default: 200.", min=0)
    ] = None,
    gap: Annotated[
        int | None, option(_COMBINING, "G", "Time folds to skip before each held-out one.", min=0)
    ] = None,
    metric: Annotated[
        str | None, option(_SCORES, "NAME", "Scores members: roc_auc, tss, rmse, r_squared, ...")
    ] = None,
    min_score: Annotated[
        float | None, option(_SCORES, "S", "Remove members that score worse.", callback=finite)
    ] = None,
    scope: Annotated[
        Scope,
        option(
            _SCORES,
            "SCOPE",
            "For names 'learner / representation': all (default), learners (of the best member's "
            "representation) or representations (of its learner).",
        ),
    ] = "all",
) -> Recipe:
    return Recipe(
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
        gap=gap,
        max_steps=max_steps,
    )


def _scoring(
    cells: CellsOption = None,
    scores: Annotated[
        str | None, option(_SCORES, "FILE", "Per-cell scores: candidate,variable,fold,score.")
    ] = None,
) -> Scoring:
    return Scoring(cells=cells, scores=scores)


def grid_values(axis: str, texts: Sequence[str]) -> tuple[str, tuple[Any, ...]]:
    """A field of Recipe and values for it, checked as the option itself checks them."""
    name = axis.lstrip("-").replace("-", "_")
    if name == "gap" or name not in vars(Recipe()):
        names = ", ".join(flag(n)[2:] for n in vars(Recipe()) if n != "gap")
        raise InputError(f"--grid cannot vary {axis!r}.", fix=f"Choose from {names}.")
    app = typer.Typer(add_completion=False)
    app.command()(_recipe)
    parse = typer.main.get_command(app).make_context
    given = (f"{flag(name)}={text}" for text in texts)
    return name, tuple(parse("validate --grid", [one]).params[name] for one in given)


RecipeOptions = Annotated[Recipe, From(_recipe)]
ScoringOptions = Annotated[Scoring, From(_scoring)]
