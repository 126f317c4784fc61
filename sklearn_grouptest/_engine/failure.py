"""A failure on its way up: each loop that it passes adds where it happened."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._core.types import Array


class Failure(Exception):
    """Problem number ``problem`` of a batch gave no usable result."""

    def __init__(self, problem: int, text: str):
        super().__init__(problem, text)
        self.problem = int(problem)
        self.text = text


@contextmanager
def renumbered(problems: Array, place: Callable[[int], str] = lambda _: "") -> Iterator[None]:
    """Inside the block, problem t is the caller's ``problems[t]``."""
    try:
        yield
    except Failure as failure:
        text = place(failure.problem) + failure.text
        raise Failure(problems[failure.problem], text) from failure.__cause__
