"""A cache that is bounded in bytes."""

import threading
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any

import cachetools


class Cache:
    """Keeps the most recently used things that have `nbytes`. Safe between threads; pickles empty."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._items: cachetools.LRUCache = cachetools.LRUCache(limit, attrgetter("nbytes"))
        self._latest: tuple[Hashable, Any] = (None, None)
        self._lock = threading.RLock()  # held while making, so that threads do not each load the same thing

    def get(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key == (latest := self._latest)[0]:  # a hot loop asks for one thing, and need not lock
            return latest[1]
        with self._lock:
            item = self._items.get(key)
            if item is None and (item := make()).nbytes <= self.limit:
                self._items[key] = item
            self._latest = (key, item)
            return item

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.limit,)
