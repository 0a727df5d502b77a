"""Which members `--use` and `--drop` pick."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from prospicio_cli.errors import InputError, listed
from prospicio_cli.settings.naming import option


class MemberPicker:
    """`--use` and `--drop`. A pattern also matches itself, since names may hold brackets."""

    def __init__(self, use: Sequence[str], drop: Sequence[str]) -> None:
        self.use, self.drop = use, drop
        self.offered: set[tuple[str, str]] = set()  # (file, member) in long files, picked or not.
        self._matched: set[str] = set()

    def uses(self, *names: str) -> bool:
        return self._matches(self.use, names)

    def drops(self, *names: str) -> bool:
        return self._matches(self.drop, names)

    def picks(self, *names: str) -> bool:
        """names: the ways to refer to one member."""
        used, dropped = self.uses(*names), self.drops(*names)
        return (used or not self.use) and not dropped

    def picks_from(self, file: str, member: str) -> bool:
        self.offered.add((file, member))
        return self.picks(member, f"{file}:{member}")

    def require_some_picked(self, any_picked: bool) -> None:
        self.require_each_matched()
        if not any_picked:
            raise InputError(
                f"{option('use')} and {option('drop')} leave no member.", fix="Pick at least two."
            )

    def require_each_matched(self) -> None:
        for name, patterns in (("use", self.use), ("drop", self.drop)):
            if idle := [pattern for pattern in patterns if pattern not in self._matched]:
                raise InputError(
                    f"{option(name)} {listed(idle)} matches no member.",
                    fix="Check its spelling, and quote a pattern to keep it from the shell.",
                )

    def _matches(self, patterns: Sequence[str], names: Sequence[str]) -> bool:
        matching = [p for p in patterns if any(p == n or fnmatchcase(n, p) for n in names)]
        self._matched.update(matching)
        return bool(matching)
