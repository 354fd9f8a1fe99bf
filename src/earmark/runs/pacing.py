"""How many requests may be in flight, and how long to wait before trying one again."""

import asyncio
import random
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from earmark.errors import TransientError

_FIRST_WAIT_S = 0.2
_LONGEST_WAIT_S = 5.0
# Rate limits are counted by the minute, so waiting for one must be able to outlast it.
_LONGEST_OVERLOAD_WAIT_S = 30.0


class AdaptiveLimit:
    """Doubles until the service first pushes back; then halves on overload and grows by one a round."""

    def __init__(self, start: int, ceiling: int) -> None:
        self.limit = float(start)
        self._ceiling = ceiling
        self._in_flight = 0
        self._halvings = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        await self._enter()
        halvings = self._halvings
        try:
            yield
        except TransientError as error:
            # Requests sent before the last halving report the same overload, which counts once.
            if error.overloaded and halvings == self._halvings:
                self.limit, self._halvings = max(1.0, self.limit / 2), halvings + 1
            raise
        else:
            self.limit = min(self._ceiling, self.limit + (1 / self.limit if self._halvings else 1))
        finally:
            self._in_flight -= 1
            self._admit()

    async def _enter(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        await turn

    def _admit(self) -> None:
        while self._waiting and self._in_flight < int(self.limit):
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._in_flight += 1
                turn.set_result(None)


def wait_before_retry_s(error: TransientError, retries_so_far: int) -> float:
    """The service's own delay if it named one; else exponential, jittered so that retries do not bunch."""
    if error.retry_after_s is not None:
        return error.retry_after_s + random.uniform(0, 0.05)
    longest_s = _LONGEST_OVERLOAD_WAIT_S if error.overloaded else _LONGEST_WAIT_S
    return min(longest_s, _FIRST_WAIT_S * 2.0 ** min(retries_so_far, 20)) * random.uniform(0.5, 1)
