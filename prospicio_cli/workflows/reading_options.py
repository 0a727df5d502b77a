"""Which reading options were given, for commands that must refuse the idle ones."""

from dataclasses import fields

from prospicio_cli.settings import Reading, flag

_FLAGS = {"paths": "PRED", "classes": "--class"}


def given_options(reading: Reading) -> list[str]:
    """Their flags, apart from those that say how text is spelt."""
    return [
        _FLAGS.get(field.name) or flag(field.name)
        for settings in (reading, reading.layout)
        for field in fields(settings)
        if field.name not in ("layout", "spelling")
        and getattr(settings, field.name) != field.default
        if getattr(settings, field.name) != ()
    ]
