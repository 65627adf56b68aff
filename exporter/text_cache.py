"""Caches a pure function of a text. In a storm, the same errors and names come thousands of times."""

from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")

MAX_TEXTS = 256
MAX_LENGTH = 600  # Clients choose the texts, so the `lru_cache` of a few hundred could hold gigabytes.


class TextCache(dict[str, _T]):
    """A dict that skips long keys, and empties itself when it is full."""

    def keep(self, text: str, result: _T) -> _T:
        if len(text) <= MAX_LENGTH:
            if len(self) >= MAX_TEXTS:
                self.clear()
            self[text] = result
        return result


class _Results(TextCache[_T]):
    def __init__(self, function: Callable[[str], _T]) -> None:
        self._function = function

    def __missing__(self, text: str) -> _T:
        return self.keep(text, self._function(text))


def cached(function: Callable[[str], _T]) -> Callable[[str], _T]:
    """Callers share the results, so these must be immutable."""
    return _Results(function).__getitem__
