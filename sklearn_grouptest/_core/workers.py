"""Running tasks in order: workers, thread limits, progress, and warnings counted once."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import lru_cache, partial
from traceback import walk_stack
from typing import Any, TypeVar

from joblib import effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Task = TypeVar("Task")
Value = TypeVar("Value")

_QUIET_SECONDS = 2
_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)


def n_workers(n_jobs: int | None) -> int:
    """How many workers a run gets. A run inside another run's task gets one."""
    return 1 if _inside_task.get() else int(effective_n_jobs(n_jobs))


@contextmanager
def one_thread() -> Iterator[None]:
    """Cap BLAS and OpenMP, whose sums would otherwise depend on the number of workers."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        yield


@contextmanager
def warnings_counted() -> Iterator[None]:
    """Hold back warnings, then give each once with its count."""
    tally = _Tally()
    with tally.listening():
        yield
    tally.warn()


@contextmanager
def run_tasks(
    function: Callable[[Any, Task], Value],
    shared: Any,
    tasks: Iterable[Task],
    *,
    n_jobs: int | None,
    total: int,
    description: str,
    done: int = 0,
) -> Iterator[Iterator[Value]]:
    """Give the values of ``function(shared, task)`` in the order of the tasks.

    Tasks are drawn lazily, and leaving the block cancels the rest. A task with a length counts for
    that many of the ``total`` steps of the progress bar, of which ``done`` are behind us.
    """
    # tqdm is silent where stderr is no terminal, but a notebook's is none either.
    silent = True if _inside_task.get() else False if "ipykernel" in sys.modules else None
    with ExitStack() as stack:
        stack.enter_context(one_thread())
        stack.enter_context(warnings_counted())
        bar = stack.enter_context(
            tqdm(
                desc=description,
                total=total,
                initial=done,
                delay=_QUIET_SECONDS,
                leave=False,
                disable=silent,
            )
        )
        outcomes: Iterator[tuple[Value, int, _Tally]]
        if n_workers(n_jobs) == 1:
            outcomes = (_run_task(function, shared, task) for task in tasks)
        else:
            fetch = stack.enter_context(_for_workers(shared))
            parallel = Parallel(n_jobs=n_jobs, return_as="generator")
            outcomes = parallel(delayed(_run_in_worker)(function, fetch, task) for task in tasks)
            stack.callback(_cancel, outcomes)

        def values() -> Iterator[Value]:
            for value, steps, tally in outcomes:
                tally.warn()
                bar.update(steps)
                yield value

        yield values()


def counted(text: str, count: int) -> str:
    """The text of a warning that stands for ``count`` of them."""
    return f"{text} [{count} times]" if count > 1 else text


class _Tally:
    """Warnings by category and text; those that differ only in their numbers count as one."""

    _SUFFIX = re.compile(r" \[(\d+) times\]$")

    def __init__(self) -> None:
        self.counts: Counter[tuple[type[Warning], str]] = Counter()
        self.texts: dict[tuple[type[Warning], str], str] = {}

    def add(self, message: Warning | str, category: type[Warning], *where: Any) -> None:
        repeated = self._SUFFIX.search(str(message))
        text = self._SUFFIX.sub("", str(message))
        key = category, re.sub(r"\d[\d.e+\-, ]*", "", text)
        self.counts[key] += int(repeated[1]) if repeated else 1
        self.texts.setdefault(key, text)

    @contextmanager
    def listening(self) -> Iterator[None]:
        with warnings.catch_warnings():
            warnings.simplefilter("always")
            warnings.showwarning = self.add  # type: ignore[assignment]
            yield

    def warn(self) -> None:
        for key, count in self.counts.items():
            warnings.warn(counted(self.texts[key], count), key[0], stacklevel=_outside_level())


def _outside_level() -> int:
    """The ``stacklevel`` of the user's own line, for a warning from the calling function."""
    for level, (frame, _) in enumerate(walk_stack(sys._getframe(1)), 1):
        if not frame.f_globals.get("__name__", "").startswith(("sklearn_grouptest.", "contextlib")):
            return level
    return 1


def _run_task(function: Callable[..., Value], shared: Any, task: Any) -> tuple[Value, int, _Tally]:
    tally = _Tally()
    token = _inside_task.set(True)
    try:
        with tally.listening():
            value = function(shared, task)
    finally:
        _inside_task.reset(token)
    return value, len(task) if isinstance(task, Sized) else 1, tally


def _run_in_worker(
    function: Callable[..., Value], fetch: Callable[[], Any], task: Any
) -> tuple[Value, int, _Tally]:
    with one_thread(), parallel_config(backend="sequential"):
        return _run_task(function, fetch(), task)


def _for_workers(shared: Any) -> AbstractContextManager[Callable[[], Any]]:
    """A function that gives a worker the shared data. joblib maps large arrays for local ones."""
    backend = get_active_backend()[0]
    if type(backend).__name__ != "DaskDistributedBackend":
        return nullcontext(partial(_identity, shared))
    from .cluster import kept_on_workers

    return kept_on_workers(backend.client, shared)


def _identity(value: Any) -> Any:
    return value


def _cancel(outcomes: Any) -> None:
    with warnings.catch_warnings():
        # joblib warns about the tasks that an early stop no longer needs.
        warnings.simplefilter("ignore")
        outcomes.close()


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, and only an import can add one."""
    return ThreadpoolController()
