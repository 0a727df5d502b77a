"""Typer's commands, with headings in their help."""

from typing import Any

from typer.core import TyperCommand

from prospicio_cli.cli.options.combining import METHOD_NAMES, method_names


class Command(TyperCommand):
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
