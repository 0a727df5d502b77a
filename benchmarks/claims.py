"""How often `validate` and `hstack` claim a gain, where there is none and where there is one."""

from concurrent.futures import ProcessPoolExecutor

from claim_cases import FALSE_CLAIMS, KINDS, TRUE_CLAIMS

SEEDS = 400
COLUMNS = FALSE_CLAIMS | TRUE_CLAIMS


def _share(kind, column):
    return f"{sum(COLUMNS[column](kind, seed) for seed in range(SEEDS)) / SEEDS:.1%}"


def rows(_):
    yield f"\n| Data | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}"
    with ProcessPoolExecutor() as pool:
        for kind in KINDS:
            shares = pool.map(_share, [kind] * len(COLUMNS), COLUMNS)
            yield f"| {kind.__name__.replace('_', ' ')} | {' | '.join(shares)} |"
