"""A cache that is bounded in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any


class Cache:
    """Keeps the most recently used things that have `nbytes`. Safe between threads; pickles empty."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.nbytes = 0
        self._items: OrderedDict[Hashable, Any] = OrderedDict()
        self._latest: tuple[Hashable, Any] = (None, None)
        self._lock = threading.RLock()  # held while making, so that threads do not each load the same thing

    def get(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key == (latest := self._latest)[0]:  # a hot loop asks for one thing, and need not lock
            return latest[1]
        with self._lock:
            item = self._items.get(key)
            if item is None:
                item = self._items[key] = make()
                self.nbytes += item.nbytes
            self._items.move_to_end(key)
            self._latest = (key, item)
            while self.nbytes > self.limit:
                self.nbytes -= self._items.popitem(last=False)[1].nbytes
            return item

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.limit,)
