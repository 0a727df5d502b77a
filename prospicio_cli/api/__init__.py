"""The Python API: puts arrays and tables through the commands' own reader and library."""

from prospicio_cli.api.averaging import combine
from prospicio_cli.api.fit import Fit, load
from prospicio_cli.api.fitting import hstack, stack
from prospicio_cli.api.scoring import Scores, score
from prospicio_cli.api.validation import Validation, validate

__all__ = ["Fit", "Scores", "Validation", "combine", "hstack", "load", "score", "stack", "validate"]
