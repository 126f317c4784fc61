"""A failure on its way up: each loop that it passes adds where it happened."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._core.types import Array


class Failure(Exception):
    """Problem number ``problem`` of a batch gave no usable result."""

    def __init__(self, problem: int, text: str):
        super().__init__(problem, text)
        self.problem = int(problem)
        self.text = text


@contextmanager
def renumbered(problems: Array, noun: str = "") -> Iterator[None]:
    """Inside the block, problem t is the caller's ``problems[t]``.

    With a ``noun``, several problems make up one of the caller's, and the text says which it was.
    """
    try:
        yield
    except Failure as failure:
        owner = problems[failure.problem]
        place = f"{noun} {(problems[: failure.problem] == owner).sum()}, " if noun else ""
        raise Failure(owner, place + failure.text) from failure.__cause__
