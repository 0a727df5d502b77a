"""Usage: FILE DRAWS.npy plain|pooled CHAINS ITERATIONS, or plain|pooled alone to compile.

Runs BayesBlend's own Stan programs, from its installed package, with its default priors.
"""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import cmdstanpy
import numpy as np
import pyarrow.parquet as pq

PROGRAMS = {"plain": "hierarchical_stacking", "pooled": "hierarchical_stacking_pooling"}

if len(sys.argv) == 2:
    package = Path(find_spec("bayesblend").origin).parent
    source = package / "stan_files" / f"{PROGRAMS[sys.argv[1]]}.stan"
    cmdstanpy.compile_stan_file(shutil.copy(source, "."))
    sys.exit()

path, out, prior = sys.argv[1:4]
chains, iterations = map(int, sys.argv[4:6])
table = pq.ParquetFile(path).read().to_pydict()
lpd, dummies, numbers = ([v for name, v in table.items() if name[0] == kind] for kind in "mdc")
zeros = ["alpha_loc", "beta_disc_loc", "beta_cont_loc", "adaptive"]
ones = ["alpha_scale", "beta_disc_scale", "beta_cont_scale", "tau_mu_global"]
ones += [f"tau_{level}_{group}" for level in ("mu", "sigma") for group in ("disc", "cont")]
data = {
    **dict.fromkeys(zeros, 0),
    **dict.fromkeys(ones, 1),
    "lambda_loc": 4,
    "N": len(lpd[0]),
    "M": len(lpd),
    "K": len(dummies),
    "P": len(numbers),
    "y": np.transpose(lpd),
    "X": np.transpose(dummies + numbers),
}
fit = cmdstanpy.CmdStanModel(exe_file=PROGRAMS[prior]).sample(
    data,
    chains=chains,
    iter_warmup=iterations,
    iter_sampling=iterations,
    seed=1,
    show_progress=False,
)
draws = np.concatenate([fit.stan_variable("alpha")[..., None], fit.stan_variable("Beta")], 2)
np.save(out, draws.reshape(chains, iterations, *draws.shape[1:]))
