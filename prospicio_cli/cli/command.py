"""Typer's commands, with short help, plain errors and no option that is silently overridden."""

import textwrap
from copy import copy
from typing import Any

import typer
from typer.core import TyperCommand

from prospicio_cli.cli.options.combining import METHOD_NAMES, method_names
from prospicio_cli.cli.options.shared import Seldom
from prospicio_cli.errors import InputError, listed

HELP_ALL = "--help-all"
_WANTED = {
    "int": "a whole number",
    "float": "a number",
    "greater": "a number that is at least {ge:,}",
    "less": "a number that is at most {le:,}",
}


class ClosedPipeError(Exception):
    """Whoever read our output has stopped."""


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # As it is for shell completion.
            self._refuse_overriding(ctx, args)
        ctx.meta[HELP_ALL] = HELP_ALL in args
        try:
            return super().parse_args(ctx, args)
        except typer.BadParameter as error:
            raise _reworded(error) or error from None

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
            text = getattr(parameter, "help", "")
            if HELP_ALL in parameter.opts:
                names, text = "-h, --help", "Show the help."
            if METHOD_NAMES in text:
                text = text.replace(METHOD_NAMES, ", ".join(method_names()))
            sections.setdefault(heading, []).append((names, text))
        brief = [one for one in sections if isinstance(one, Seldom) and not ctx.meta.get(HELP_ALL)]
        for heading in sorted(sections, key=_place):
            if heading not in brief:
                with formatter.section(heading):
                    formatter.write_dl(sections[heading], col_max=24)
        if brief:
            with formatter.section(f"More options, which {HELP_ALL} explains"):
                for heading in brief:
                    flags = " ".join(names.split()[0] for names, _ in sections[heading])
                    formatter.write(_indented(f"{heading}: {flags}", formatter.width))


def _reworded(error: typer.BadParameter) -> InputError | None:
    """A bad value in our own words, where Typer would pass on pydantic's."""
    cause: Any = error.__cause__
    if error.param is None or not hasattr(cause, "errors"):
        return None
    fault, flag = cause.errors()[0], error.param.opts[-1]
    context = fault.get("ctx", {})
    if "error" in context:  # A word that is not among the choices, which it lists.
        return InputError(f"{flag} {context['error']}", fix="Choose one of those.")
    wanted = _WANTED.get(fault["type"].partition("_")[0], "another value").format_map(context)
    return InputError(f"{flag} cannot be {fault['input']!r}.", fix=f"Give {wanted}.")


def _place(heading: str) -> tuple[bool, ...]:
    return heading != "Arguments", heading == "General", isinstance(heading, Seldom)


def _indented(line: str, width: int) -> str:
    """Typer's own wrapping would break a flag at its hyphen."""
    lines = textwrap.wrap(line, width - 4, subsequent_indent="  ", break_on_hyphens=False)
    return "".join(f"  {one}\n" for one in lines)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")
