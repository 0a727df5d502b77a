"""The hubverse's names for columns and for kinds of forecast."""

import re
from collections.abc import Collection, Iterable

import pyarrow as pa

from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.formulas import unguarded
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.tables.spellings import GAPS
from prospicio_cli.stats.base.labels import as_label

OUTPUT_TYPE, OUTPUT_ID = "output_type", "output_type_id"
MODEL, HORIZON, HUB_TARGET, AS_OF = "model_id", "horizon", "target", "as_of"
ORACLE = "oracle_value"
NO_ID = "NA"  # Of a mean or a median.
QUANTILE_ROWS, PMF_ROWS, MEDIAN_ROWS = "quantile", "pmf", "median"
OUTPUT_TYPES = (QUANTILE_ROWS, "mean", MEDIAN_ROWS, PMF_ROWS)  # That are read. The first is usual.

ROUND_NAMES = ("reference_date", "origin_date", "forecast_date", "nowcast_date")
OUTCOME_DATE_NAMES = ("target_end_date", "target_date", "date")
OUTCOME_NAMES = (ORACLE, "observation", "value")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def is_hub(source: Source) -> bool:
    return OUTPUT_TYPE in source.columns and OUTPUT_ID in source.columns


def first_of(names: Iterable[str], columns: Collection[str]) -> str | None:
    return next(filter(None, (find_name(name, columns) for name in names)), None)


def tidied(column: Column) -> tuple[Column, list[str]]:
    """A column that says what is forecast, with one spelling for a gap and for a whole number.

    Also gives its distinct texts.
    """
    encoded = column.dictionary_encode(null_encoding="encode")
    texts = unguarded(arrow.as_text(encoded.dictionary)).to_pylist()
    labels = ["" if text in GAPS else as_label(text) for text in texts]
    if column.type != pa.string() or labels == encoded.dictionary.to_pylist():
        return column, labels
    return arrow.from_texts(labels).take(encoded.indices), labels
