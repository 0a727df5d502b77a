"""The program that loads saved members, and runs them on each batch of rows that it is sent."""

import os
import sys
from contextlib import suppress
from functools import cache

import numpy as np

from prospicio_cli.files.raw_data.table import FeatureTable, Outcome
from prospicio_cli.runner.worker.attempt import describe
from prospicio_cli.runner.worker.checked import checked
from prospicio_cli.runner.worker.estimators import FittedEstimator, predict_fitted
from prospicio_cli.runner.worker.pickles import Runnable, load_fits
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.worker_process import connect_to_parent


@cache
def _loaded(member: Runnable) -> list[FittedEstimator]:
    sys.path.insert(0, str(member.module_folder))
    return load_fits(member.file)


def _predictions(member: Runnable, outcome: Outcome, table: FeatureTable) -> Floats:
    own, fits = table.only(member.features), _loaded(member)
    each = (checked(predict_fitted(fit, own, outcome), outcome, own) for fit in fits)
    return np.asarray(sum(each) / len(fits))


def main(argument: str) -> None:
    sys.dont_write_bytecode = True  # The folder of saved members is only read.
    parent = connect_to_parent(argument)
    with suppress(EOFError, ConnectionError):
        while True:
            folder, members, outcome, table = parent.recv()
            for member in members:
                try:
                    os.chdir(folder)
                    parent.send((_predictions(member, outcome, table), None))
                except (Exception, SystemExit) as error:
                    parent.send((None, describe(error)))
            parent.send(None)


if __name__ == "__main__":
    main(sys.argv[1])
    os._exit(0)  # Tearing down the members' libraries is slow, and saves nothing.
