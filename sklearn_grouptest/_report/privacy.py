"""Keeping ids out of a report, or replacing them by keyed hashes."""

import hmac
import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from .._core.types import Table
from .parts import plain

_MIN_KEY_BYTES = 16
_HASH_DIGITS = 16
_MASK = "<id>"
# The forms in which a setting or a column name is written: 'value' and name=value.
_VALUE = re.compile(r"(?<=')[^']+(?=')|(?<==)[^,=']+(?=,|$)")


def check_key(key: Any) -> bytes:
    """No message repeats the key."""
    secret = key.encode() if isinstance(key, str) else key
    if not isinstance(secret, bytes) or len(secret) < _MIN_KEY_BYTES:
        raise ValueError(
            f"key must be text or bytes, at least {_MIN_KEY_BYTES} bytes long: ids are easy to "
            "guess, so a short key protects nobody. Make one with secrets.token_hex()."
        )
    return secret


def keyed_rows(table: Table, key: bytes, withheld: Collection[str]) -> Table:
    """The per-participant rows under hashes of their ids, in the order of the hashes."""
    hashes = [_keyed_hash(value, key) for value in table["participant"]]
    order = sorted(range(len(hashes)), key=hashes.__getitem__)
    columns = plain(
        {n: v for n, v in (table | {"participant": hashes}).items() if n not in withheld}
    )
    rows = {name: [column[row] for row in order] for name, column in columns.items()}
    if "block" in rows:  # pairs were numbered in the order of their ids
        numbers: dict[int, int] = {}
        rows["block"] = [numbers.setdefault(block, len(numbers)) for block in rows["block"]]
    return rows


def _keyed_hash(value: Any, key: bytes) -> str:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    value = value.item() if isinstance(value, np.generic) else value
    # A column of whole numbers turns into floats easily, and must keep its hashes.
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return hmac.digest(key, text.encode(errors="backslashreplace"), "sha256").hex()[:_HASH_DIGITS]


class Mask:
    """Hides known ids where the user's own text repeats one, as a setting or a column name.

    Numbers cannot be told from other numbers, so only ids that hold a letter are looked for.
    """

    def __init__(self, ids: Iterable[Any], classes: Iterable[Any]) -> None:
        texts = {str(part) for value in ids for part in _parts(value) if isinstance(part, str)}
        self.ids = {text for text in texts if any(map(str.isalpha, text))} - set(map(str, classes))

    def __call__(self, value: Any) -> Any:
        """Mask the text in plain data. The keys of dicts are ours or class labels, and stay."""
        if isinstance(value, dict):
            return {name: self(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self(item) for item in value]
        if not isinstance(value, str) or not self.ids:
            return value
        if value in self.ids:
            return _MASK
        return _VALUE.sub(lambda found: self._ending(found[0]), value)

    def _ending(self, name: str) -> str:
        """One-hot columns end in the id, as site_Oslo does."""
        starts = [0, *(found.end() for found in re.finditer("_", name))]
        return next((name[:at] + _MASK for at in starts if name[at:] in self.ids), name)


def _parts(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
