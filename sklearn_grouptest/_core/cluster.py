"""Keeping a run's data on every worker of a Dask cluster. Imported only when Dask is the backend.

Data that joblib scatters is lost when its worker dies, and copies of a task's result are dropped
and fetched again. A plugin goes to each worker once, to those that join later too, and stays.
"""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from distributed import WorkerPlugin, get_worker


class _Holder(WorkerPlugin):
    def __init__(self, value: Any):
        self.value = value


@contextmanager
def kept_on_workers(client: Any, value: Any) -> Iterator[Callable[[], Any]]:
    """Give a small function that returns ``value`` on any worker."""
    name = f"sklearn-grouptest-{uuid.uuid4().hex}"
    client.register_plugin(_Holder(value), name=name)
    try:
        yield partial(_fetch, name)
    finally:
        client.unregister_worker_plugin(name)


def _fetch(name: str) -> Any:
    holder: Any = get_worker().plugins[name]
    return holder.value
