"""Typer's commands, with headings in its help and a quicker start."""

import inspect
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from typer.core import TyperCommand, TyperGroup


class Program(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for parameter in self.get_params(ctx):
            _spare_pydantic(parameter, bool)
        return super().parse_args(ctx, args)


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        assert self.callback
        declared = inspect.signature(self.callback).parameters
        kinds = {name: get_args(one.annotation)[0] for name, one in declared.items()}
        for parameter in self.get_params(ctx):
            _spare_pydantic(parameter, kinds.get(str(parameter.name)))
        return super().parse_args(ctx, args)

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
            sections.setdefault(heading, []).append((names, getattr(parameter, "help", "")))
        for heading in sorted(sections, key=lambda one: (one != "Arguments", one == "General")):
            with formatter.section(heading):
                formatter.write_dl(sections[heading], col_max=24)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _spare_pydantic(parameter: Any, kind: Any) -> None:
    """Typer converts every value with pydantic, whose import is a third of a small job's time.

    So it is left only the numbers that are given, and whatever is wrong.
    """
    convert, kinds = parameter.process_value, (kind, *get_args(kind))
    choices = [choice for one in kinds if get_origin(one) is Literal for choice in get_args(one)]

    def process_value(ctx: Any, value: Any) -> Any:
        if value is parameter.default and not parameter.required:
            return value
        if value and list[str] in kinds:
            return list(value)
        if value and Path in kinds:
            return Path(value)
        return value if value and (str in kinds or value in choices) else convert(ctx, value)

    parameter.process_value = process_value
