"""A season's median ensemble or leaderboard, as a hub's own script would make it."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

TASK = ["reference_date", "target", "horizon", "target_end_date", "location"]

job, out = sys.argv[1:]
lines = pd.concat(
    pd.read_csv(path, dtype={"location": str}).assign(model_id=path.parent.name)
    for path in sorted(Path("model-output").glob("*/*.csv"))
)
if job == "combine":
    lines.groupby([*TASK, "output_type", "output_type_id"])["value"].median().to_csv(out)
else:
    lines = lines.merge(pd.read_csv("oracle.csv", dtype={"location": str}))
    excess = lines["oracle_value"] - lines["value"]
    lines["wis"] = 2 * excess * (lines["output_type_id"] - (excess < 0))
    wis = lines.groupby([*TASK, "model_id"])["wis"].mean().unstack()
    shared = wis.fillna(0).T @ wis.notna().astype(float)
    skill = np.exp(np.log(shared / shared.T).mean(axis=1))
    pd.DataFrame({"wis": wis.mean(), "relative_wis": skill / skill["team-0"]}).to_csv(out)
