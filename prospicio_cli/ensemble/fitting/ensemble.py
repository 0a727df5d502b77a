"""A fitted ensemble."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from prospicio_cli.ensemble.fitting.results import stored_combiner
from prospicio_cli.ensemble.methods.table import method_of
from prospicio_cli.ensemble.model.balance import Balanced
from prospicio_cli.ensemble.model.combiner import Combiner, Mixture, equal_weights
from prospicio_cli.ensemble.model.method import Method
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import ResponseName
from prospicio_cli.stats.base.responses import LPD, RESPONSES, Response
from prospicio_cli.stats.hstack.coding import Coding


@dataclass(frozen=True, eq=False)
class Ensemble:
    record: FitRecord  # What a fit file holds.
    combiners: dict[str, Combiner]  # By the label of their subset; "" if there is only one.

    @classmethod
    def restore(cls, record: FitRecord) -> "Ensemble":
        method, results = method_of(record), record.results.items()
        combiners = {label: method.restore(stored_combiner(record, one)) for label, one in results}
        for label, result in results:
            if result.balance_factors:
                combiners[label] = Balanced(combiners[label], result.balance_factors)
        return cls(record, combiners)

    @property
    def method(self) -> Method:
        return method_of(self.record)

    @cached_property
    def used(self) -> list[str]:
        """The members that have weight somewhere."""
        used = {member for own in self.combiners.values() for member in own.used}
        return [member for member in self.record.members if member in used]

    @property
    def has_shares(self) -> bool:
        return all(combiner.has_shares for combiner in self.combiners.values())

    @property
    def is_mixture(self) -> bool:
        return all(combiner.is_mixture for combiner in self.combiners.values())

    @property
    def coding(self) -> Coding | None:
        """Of the covariates that its weights vary with, if any."""
        return next(iter(self.combiners.values())).coding

    def with_equal_weights(self) -> "Ensemble":
        """The plain mean of each subset's eligible members."""
        means = {label: Mixture(equal_weights(c.weights)) for label, c in self.combiners.items()}
        return replace(self, combiners=dict(means))

    def with_record(self, **changes: Any) -> "Ensemble":
        return replace(self, record=replace(self.record, **changes))

    def response_for(self, asked: ResponseName | None, *, lpd: bool) -> Response:
        """Weights fitted on log densities may also combine the same members' predictions."""
        fitted = self.record.kind
        wanted = LPD if lpd else RESPONSES[asked] if asked else fitted
        if wanted.name == fitted.name:
            return fitted
        if not fitted.is_log_density or wanted.is_multiclass:
            raise InputError(
                f"The fit combines predictions of kind {fitted.name}, not {wanted.name}.",
                fix=f"Leave {option('response')} and {option('lpd')} out.",
            )
        return wanted
