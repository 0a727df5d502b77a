"""The page as Chromium lays it out."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from report_fits import simulate

pytestmark = pytest.mark.slow

# The page allows no script, so a second page frames it and does the measuring.
PROBE = """<iframe src="report.html" width="1000" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = query => [...page.querySelectorAll(query)];
  const sticksOut = text => {
    const inner = text.getBoundingClientRect(), outer = text.closest("svg").getBoundingClientRect();
    return inner.left < outer.left - 2 || inner.right > outer.right + 2
      || inner.top < outer.top - 2 || inner.bottom > outer.bottom + 2;
  };
  document.querySelector("pre").textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    heights: all("svg").map(svg => svg.getBoundingClientRect().height),
    clipped: all("svg text").filter(sticksOut).map(text => text.textContent),
    labels: all("svg text").map(text => text.textContent),
    cells: all("td").map(cell => cell.textContent),
    foreign: all("script, img, link, b").length,
    fetched: frames[0].performance.getEntriesByType("resource").length,
    ids: all("[id]").map(element => element.id),
  });
};</script>"""


def test_the_page_lays_out_with_names_as_text_and_fetches_nothing(cli):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    awkward = ["<b>bold</b>", "<img src=x.png>", "</svg><script>", "$x^2$ & 'q'"]
    members = [*awkward, *(f"a_long_name_without_a_break_{m}_" * 3 for m in range(196))]
    table = simulate("continuous", members)
    table[awkward] = table[awkward].mul(0.1).add(0.9 * table.y, axis=0)
    table.to_csv("oof.csv", index=False)
    cli.stack("oof.csv", "--by", "keep:area")
    cli("report", "fit.json", "oof.csv", "-o", "report.html")
    Path("probe.html").write_text(PROBE)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += ["--allow-file-access-from-files", f"--user-data-dir={Path('profile').resolve()}"]
    command = [chromium, *options, "--dump-dom", Path("probe.html").resolve().as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))
    assert (seen["overflow"], seen["foreign"], seen["fetched"], seen["clipped"]) == (0, 0, 0, [])
    assert len(seen["heights"]) == 4
    assert all(100 < height < 900 for height in seen["heights"])
    assert set(members) <= set(seen["cells"])
    assert set(awkward) <= set(seen["labels"])
    assert len(set(seen["ids"])) == len(seen["ids"])
