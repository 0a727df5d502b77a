"""Looks for repeated ids in a table that is read in batches."""

import math
import tempfile
import weakref

import numpy as np

from prospicio_cli.files.joins.ids import Ids, repeated_hashes, rising_ends
from prospicio_cli.stats.base.sketch import Hashes


class RepeatWatch:
    """Notices ids that may be repeated across batches, keeping their hashes on disk."""

    _IN_MEMORY = 1 << 22

    def __init__(self) -> None:
        self._spool = tempfile.TemporaryFile(prefix="prospicio-")  # noqa: SIM115
        self._count = 0
        self._highest = -math.inf  # Infinite once the ids have failed to rise.
        weakref.finalize(self, self._spool.close)

    def add(self, keys: Ids) -> None:
        self._spool.write(keys.hashes().data)
        self._count += len(keys)
        ends = rising_ends(keys)
        self._highest = ends[1] if ends and self._highest < ends[0] else math.inf

    def suspects(self) -> Hashes:
        """Some hashes that came more than once; none if no id did."""
        shares = self._count // self._IN_MEMORY + 1 if self._highest == math.inf else 0
        found = [np.empty(0, dtype=np.uint64)]
        with self._spool:
            for share in range(shares):
                self._spool.seek(0)
                parts = [np.empty(0, dtype=np.uint64)]
                while block := self._spool.read(1 << 22):
                    hashes = np.frombuffer(block, np.uint64)
                    parts.append(
                        hashes[hashes % np.uint64(shares) == share] if shares > 1 else hashes
                    )
                found.append(repeated_hashes(np.concatenate(parts))[:1000])
        return np.concatenate(found)
