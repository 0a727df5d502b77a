"""Time and peak memory of every method, response and metric, on 100,000 rows x 20 members."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import ALONE_HEADER, alone, alone_row
from scipy.special import softmax
from simulate import scores, table

from prospicio_cli.stats.base.responses import RESPONSES
from prospicio_cli.stats.scores.metrics import metrics_for

ROWS, MEMBERS = 100_000, 20
WORK = [
    ("binary", "stack"),
    *(("binary", f"stack --method {name}") for name in ("auto", "mean", "median", "weighted")),
    *(("binary", f"stack --method committee --rule {rule}") for rule in ("youden", "kappa")),
    ("binary", "stack --method linear"),
    ("binary", "stack --method greedy --metric log_loss"),
    ("binary", "stack --bag 20"),
    ("binary", "stack --by keep:hundred"),
    ("binary", "stack --fold keep:hundred --drop fold"),
    ("binary", "stack --time-fold keep:hundred --drop fold"),
    ("binary", "validate"),
    ("binary", "validate --grid penalty=0,0.1,1"),
    ("binary", "stack --max-members 3"),
    *(("binary", f"score --metric {name}") for name in ("log_loss", "roc_auc", "tss")),
    ("multiclass", "stack --response multiclass --method auto"),
    *((kind, f"stack --response {kind}") for kind in ("continuous", "count", "multiclass")),
    *(("lpd", f"stack --lpd --method {name}") for name in ("pseudo-bma", "pseudo-bma-plus")),
]


def rows(folder):
    for kind, columns in _tables().items():
        pq.write_table(columns, folder / f"{kind}.parquet")
    measured = partial(alone_row, folder)
    yield ALONE_HEADER.format("Work, on 100,000 rows x 20 members")
    for kind, command in WORK:
        yield measured(f"`{command.removesuffix(' --drop fold')}`", f"{command} {kind}.parquet")
    for kind in ("binary", "ordinal", "multiclass"):
        command = f"stack {kind}.parquet --response {kind} --method mean --metric"
        names = [name for name in metrics_for(RESPONSES[kind]) if not name.startswith("neg_")]
        timings = {name: alone(folder, f"{command} {name}") for name in names}
        name, slowest = max(timings.items(), key=lambda pair: pair[1].seconds)
        work = f"The slowest of the {len(names)} {kind} metrics, `{name}`"
        yield f"| {work} | {slowest.seconds:.2f} | {slowest.peak_mb:.0f} |"


def _tables():
    rng = np.random.default_rng(11)
    signal, members = scores(rng, ROWS, MEMBERS)
    noisy = signal + rng.normal(size=ROWS)
    classes = np.arange(-1, 2)[:, None]

    def wide(target, predict):
        columns = {"fold": np.arange(ROWS) % 5, "y": target}
        for number, member in enumerate(members):
            columns |= {f"m{number}{tail}": values for tail, values in predict(member)}
        return pa.table(columns)

    binary = table("binary", ROWS, MEMBERS, seed=11)
    return {
        "binary": binary.append_column("keep:hundred", pa.array(np.arange(ROWS) * 100 // ROWS)),
        "lpd": table("lpd", ROWS, MEMBERS, seed=11),
        "continuous": wide(noisy, lambda member: [("", member)]),
        "ordinal": wide(noisy.round().clip(-3, 3), lambda member: [("", member)]),
        "count": wide(rng.poisson(np.exp(signal / 2)), lambda member: [("", np.exp(member / 2))]),
        "multiclass": wide(
            (classes * signal + rng.gumbel(size=(3, ROWS))).argmax(axis=0),
            lambda member: zip((":0", ":1", ":2"), softmax(classes * member, axis=0), strict=True),
        ),
    }
