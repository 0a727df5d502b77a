"""Runs the benchmarks named on the command line, or all, and prints Markdown tables.

Each checks that the answers agree. Run it on an otherwise idle machine.
"""

import importlib
import sys
import tempfile
from pathlib import Path

from harness import HEADER

BESIDE_PEERS = ("stack", "hstack", "oof", "loo", "hub", "release")
WITH_OWN_TABLE = ("scaling", "methods", "accuracy", "claims")

if __name__ == "__main__":  # Worker processes may import this file.
    names = sys.argv[1:] or [*BESIDE_PEERS, *WITH_OWN_TABLE]
    if unknown := set(names) - {*BESIDE_PEERS, *WITH_OWN_TABLE}:
        sys.exit(f"No benchmark named {unknown}. Choose from {BESIDE_PEERS + WITH_OWN_TABLE}.")
    if set(names) & set(BESIDE_PEERS):
        print(HEADER)
    for name in sorted(names, key=lambda name: name in WITH_OWN_TABLE):
        with tempfile.TemporaryDirectory(prefix="prospicio-bench-") as folder:
            for row in importlib.import_module(name).rows(Path(folder)):
                print(row, flush=True)
