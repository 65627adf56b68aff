"""Tells when etcd's logger began to leave lines out, of which it gives no sign."""

_FIRST = 100  # Each second, zap writes this many lines of a message, and then only every 100th.
_MAX_MESSAGES = 64


class Sampling:
    def __init__(self) -> None:
        self._windows: dict[str, list[float]] = {}
        self._reported_second: int | None = None

    def begins_at(self, message: str, time: float) -> bool:
        """True at most once a second. As in zap, each message's second starts with its first line."""
        window = self._windows.get(message)
        if window is None or abs(time - window[0]) >= 1:
            if len(self._windows) >= _MAX_MESSAGES:
                self._windows = {m: w for m, w in self._windows.items() if w[1] > 1 and abs(time - w[0]) < 1}
            self._windows[message] = [time, 1]
            return False
        window[1] += 1
        if window[1] != _FIRST or int(time) == self._reported_second:
            return False
        self._reported_second = int(time)
        return True
