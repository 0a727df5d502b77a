"""The rules of docs/contributing.md that the import contracts cannot state."""

import ast
import re
from collections import Counter
from pathlib import Path

import prospicio_cli
from prospicio_cli.ensemble.methods.table import METHODS

PACKAGE = Path(prospicio_cli.__file__).parent
TREES = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}


def texts(node):
    """The string constants below a node, less docstrings."""
    docstrings = {id(one.value) for one in ast.walk(node) if isinstance(one, ast.Expr)}
    constants = (one for one in ast.walk(node) if isinstance(one, ast.Constant))
    return [
        one.value for one in constants if isinstance(one.value, str) and id(one) not in docstrings
    ]


def test_only_their_own_folder_compares_the_names_of_methods():
    comparisons = [
        (str(path), node.lineno)
        for path, tree in TREES.items()
        if not path.is_relative_to("ensemble/methods")
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare | ast.match_case) and METHODS.keys() & texts(node)
        if "auto" not in texts(node) or "method" in ast.unparse(node)  # Other options take it too.
    ]
    assert comparisons == []


def test_what_python_users_reach_spells_no_flag():
    reached = "api ensemble stats cmdstan files/predictions files/values files/joins files/roles"
    flags = [
        (str(path), text)
        for path, tree in TREES.items()
        if any(map(path.is_relative_to, reached.split()))
        for text in texts(tree)
        if re.search(r"--[a-z]", text)
    ]
    assert flags == []


def test_a_folder_can_be_taken_in_at_a_glance():
    sizes = Counter(path.parent for path in TREES if path.name != "__init__.py")
    assert max(sizes.values()) <= 15
