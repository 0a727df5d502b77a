"""What a terminal of 80 columns shows, against the same output in a log."""

import os
import pty
import re
import subprocess
import sys
import termios
import unicodedata
from contextlib import suppress

import pytest
from report_fits import simulate

NAMES = ["glm", "勾配ブースティング木モデル深さ六週次データ平均", "Forest(" + "depth=3, " * 6 + ")"]


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [sys.executable, "-m", "prospicio_cli", *arguments]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):
            while block := screen.read(4096):
                shown += block
    assert process.returncode == 0, shown
    # A progress bar ends by erasing its line.
    return shown.decode().rpartition("\x1b[2K")[2].replace("\r", "")


def columns(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


@pytest.mark.parametrize("options", ["", "--bag 5 --metric neg_poisson_deviance --response count"])
def test_lines_fit_a_terminal_and_lose_no_name_or_number(cli, options):
    table = simulate("count", NAMES)
    table[["y", *NAMES]] *= 10**9
    table.to_csv("oof.csv", index=False)
    arguments = ["stack", "oof.csv", *options.split()]
    shown, logged = on_terminal(*arguments), cli(*arguments).out
    assert max(map(columns, logged.splitlines())) > 80 >= max(map(columns, shown.splitlines()))
    assert set(logged.split()) <= set(shown.split())
    assert all(re.search(rf"^{re.escape(name)} +\d", logged, re.MULTILINE) for name in NAMES)


def test_decimal_points_line_up(cli, write):
    write("oof.csv", y=[0, 0], a=[0.5, 0.5], b=[11.125, 11.125], c=[-2.5, -2.5])
    rows = cli("stack", "oof.csv", "--method", "mean").out.splitlines()[1:4]
    assert [row.split()[-1] for row in rows] == ["0.25", "6.25", "123.766"]
    assert len({row.rindex(".") for row in rows}) == 1


def test_near_duplicates_are_named_once(cli):
    table = simulate("continuous")
    table.assign(copy=table.glm + 1e-6 * table.y).to_csv("oof.csv", index=False)
    (note,) = (line for line in cli("stack", "oof.csv").out.splitlines() if "near-dup" in line)
    assert set(re.findall("'(.*?)'", note)) == {"glm", "copy"}


def test_the_best_member_is_named_with_its_distance_from_the_ensemble(cli):
    simulate("continuous").to_csv("oof.csv", index=False)
    fit = cli.stack("oof.csv")
    best = min(fit["member_held_out"], key=fit["member_held_out"].get)
    gain = fit["member_held_out"][best] - fit["held_out"]["ensemble"]
    said = " ".join(cli("stack", "oof.csv").out.split())
    assert f"The best member is {best!r}. The ensemble's loss is lower by {gain:.3g} (" in said


def test_many_groups_get_a_line_each(cli):
    table = simulate("continuous")
    table["site"] = [f"s{row % 12}" for row in range(len(table))]
    table.to_csv("oof.csv", index=False)
    groups = cli.stack("oof.csv", "--by", "site")["groups"]
    fitted = cli("stack", "oof.csv", "--by", "site").out
    scored = on_terminal("score", "oof.csv", "--by", "site", "--metric", "mse")
    for label, group in groups.items():
        weights, losses = group["weights"], group["member_loss"]
        (line,) = re.findall(rf"^{label} .*", fitted, re.MULTILINE)
        assert f"  {max(weights, key=weights.get)} {max(weights.values()):.2f}" in line
        (line,) = re.findall(rf"^{label} .*", scored, re.MULTILINE)
        assert line.split()[2:5:2] == sorted(losses, key=losses.get)[:2]
