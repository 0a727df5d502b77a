"""Typer's commands, with headings in their help and no option that is silently overridden."""

from copy import copy
from typing import Any

from typer.core import TyperCommand

from prospicio_cli.cli.options.combining import METHOD_NAMES, method_names
from prospicio_cli.errors import InputError, listed


class ClosedPipeError(Exception):
    """Whoever read our output has stopped."""


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # As it is for shell completion.
            self._refuse_overriding(ctx, args)
        return super().parse_args(ctx, args)

    def _refuse_overriding(self, ctx: Any, args: list[str]) -> None:
        """Parses once as if every option could be repeated."""
        lenient: Any = copy(self)
        lenient.params = list(map(copy, self.params))
        single = [p for p in lenient.params if not (_is_argument(p) or p.multiple or p.is_flag)]
        for parameter in single:
            parameter.multiple = True
        given = lenient.make_parser(ctx).parse_args(list(args))[0]
        for parameter in single:
            if len(values := dict.fromkeys(given.get(parameter.name, ()))) > 1:
                raise InputError(
                    f"{' or '.join(parameter.opts)} takes one value, and is given "
                    f"{listed(values)}.",
                    fix="Keep the one that you mean.",
                )

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # Typer would turn it into exit code 1.
            raise ClosedPipeError from None

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(one.metavar) for one in self.params if _is_argument(one))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer has headings only in its rich help, which is slow and eats brackets."""
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            heading, names = "Arguments", str(parameter.metavar)
            if not _is_argument(parameter):
                heading = getattr(parameter, "rich_help_panel", None) or "General"
                names, _ = parameter.get_help_record(ctx) or ("", "")
            if METHOD_NAMES in (text := getattr(parameter, "help", "")):
                text = text.replace(METHOD_NAMES, ", ".join(method_names()))
            sections.setdefault(heading, []).append((names, text))
        for heading in sorted(sections, key=lambda one: (one != "Arguments", one == "General")):
            with formatter.section(heading):
                formatter.write_dl(sections[heading], col_max=24)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")
