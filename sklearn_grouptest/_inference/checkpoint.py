"""An append-only file of null scores, from which a run resumes. The format is in the manual."""

from __future__ import annotations

import json
import os
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from .._core.types import Array

_MAGIC = b"sklearn_grouptest checkpoint "
_VERSION = 1
_FIRST_LINE = _MAGIC + b"%d\n" % _VERSION
_ELSEWHERE = "The file is unchanged; give this run another checkpoint path."


@contextmanager
def open_checkpoint(path: str | os.PathLike[str]) -> Iterator[Checkpoint]:
    """Read a checkpoint and be its only writer. The lock ends with the process, however it ends."""
    resolved = Path(path).expanduser().resolve()
    if resolved.is_dir() or not resolved.parent.is_dir():
        raise ValueError(f"checkpoint must name a file in a folder that exists, not {str(path)!r}.")
    lock = FileLock(f"{resolved}.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(f"Another run is writing the checkpoint {path}. {_ELSEWHERE}") from None
    try:
        yield Checkpoint(resolved)
    finally:
        lock.release()


class Checkpoint:
    def __init__(self, path: Path):
        self.path = path
        self.header: dict[str, Any] | None = None
        self._scores: dict[str, list[list[float]]] = defaultdict(list)
        #: Bytes of the file that are known to be whole, and those that a full disk held back.
        self._length = 0
        self._unsaved = b""
        if path.exists():
            self._read()

    def _read(self) -> None:
        with self.path.open("rb") as file:
            first = file.readline(len(_FIRST_LINE) + 8)
            if first != _FIRST_LINE:
                if _FIRST_LINE.startswith(first):
                    return
                kind = "from a later release" if first.startswith(_MAGIC) else "not a checkpoint"
                raise ValueError(f"{self.path} is {kind}. {_ELSEWHERE}")
            length = len(first)
            for line in file:
                text = line[9:-1]
                if line != _line(text):
                    # What follows a torn line is computed again, but a header cannot be.
                    if self.header is None and line.endswith(b"\n"):
                        raise ValueError(f"The header of {self.path} is damaged. {_ELSEWHERE}")
                    break
                record = json.loads(text)
                if self.header is None:
                    self.header = record
                else:
                    self._scores[record["sequence"]][record["start"] :] = record["scores"]
                self._length = length = length + len(line)

    def check(self, seed: int, fingerprints: dict[str, str]) -> None:
        """Refuse a file that another analysis wrote."""
        if self.header is not None:
            stored = {"random_state": self.header["seed"], **self.header["fingerprints"]}
            given = {"random_state": seed, **fingerprints}
            changed = [name for name in stored if stored[name] != given.get(name)]
            if changed:
                raise ValueError(
                    f"The checkpoint {self.path} belongs to a run with different "
                    f"{' and '.join(changed)}. {_ELSEWHERE}"
                )

    def begin(self, seed: int, fingerprints: dict[str, str], observed: Array) -> None:
        if self.header is None:
            self.header = {
                "seed": seed,
                "fingerprints": fingerprints,
                "observed": observed.tolist(),
            }
            self._write(_FIRST_LINE + _line(json.dumps(self.header).encode()))
        elif not np.allclose(self.header["observed"], observed, rtol=1e-6, atol=0):
            raise ValueError(
                f"The observed predictions differ from those behind the checkpoint {self.path}: "
                "the estimator's code or a library has changed, or it draws unseeded random "
                f"numbers. {_ELSEWHERE}"
            )

    def stored(self, sequence: str) -> list[list[float]]:
        return self._scores[sequence]

    def save(self, sequence: str, start: int, scores: Array) -> None:
        """Append scores. If the disk is full the run goes on, and the next save tries again."""
        record = {"sequence": sequence, "start": start, "scores": scores.tolist()}
        self._unsaved += _line(json.dumps(record).encode())
        try:
            self._write(self._unsaved)
        except OSError as error:
            warnings.warn(
                f"The checkpoint {self.path} could not be extended: {error.strerror}. The run goes "
                "on, and what was saved is intact. Free some space.",
                RuntimeWarning,
                stacklevel=1,
            )
        else:
            self._unsaved = b""

    def _write(self, data: bytes) -> None:
        with self.path.open("ab") as file:
            file.truncate(self._length)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        self._length += len(data)


def _line(text: bytes) -> bytes:
    return b"%08x %s\n" % (zlib.crc32(text), text)
