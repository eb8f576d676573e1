"""Turns keys into commands. It never waits for a motion, so the emergency stop is always one key away."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from visloco.client import Client, VislocoError
from visloco.client.keyboard import HeldKey

SPEED_STEP_MPS, SPEEDS_MPS = 0.05, (0.1, 0.75)
SIDEWAYS_MPS, TURN_RADPS, BACKWARD_MPS = 0.15, 0.5, 0.25
# Each key gives a share of the speeds forward, to the left, and turning left.
MOVES = {
    **dict.fromkeys(("w", "up"), (1, 0, 0)),
    **dict.fromkeys(("s", "down"), (-1, 0, 0)),
    **dict.fromkeys(("a", "left"), (0, 0, 1)),
    **dict.fromkeys(("d", "right"), (0, 0, -1)),
    "z": (1, 0, 0.6),
    "c": (1, 0, -0.6),
    ",": (0, 1, 0),
    ".": (0, -1, 0),
}
COMMANDS = {"u": "stand", "l": "sit", "r": "reset"}
FASTER = {"+": 1, "=": 1, "-": -1}
ESTOP_KEY = " "


class Driver:
    """`waiter` is a second client, on which a thread waits for the robot to stand, sit or stop."""

    def __init__(self, client: Client, waiter: Client, speed_mps: float, gait: str | None) -> None:
        self.speed_mps, self.message, self.walking = speed_mps, "", False
        self._client, self._waiter, self._gait = client, waiter, gait
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None
        self._held = HeldKey()
        self._blocked_key: str | None = None  # Its walk has ended, so it must be let go before the next.

    def step(self, keys: list[str], now_s: float) -> None:
        try:
            for key in [ESTOP_KEY] if ESTOP_KEY in keys else keys:
                self._press(key, now_s)
            self._drive(self._held.at(now_s))
        except VislocoError as error:
            self.message, self.walking, self._blocked_key = str(error), False, self._held.at(now_s)

    def close(self) -> None:
        self._thread.shutdown()
        if self.walking:
            self._client.stop()

    def _press(self, key: str, now_s: float) -> None:
        is_repeat = key == self._held.at(now_s)
        self._held.press(key, now_s)
        if key == ESTOP_KEY:
            self.walking = False
            self._client.estop()
            self.message = "braked; r clears the fault"
        elif key in FASTER:
            self.speed_mps = min(
                max(self.speed_mps + FASTER[key] * SPEED_STEP_MPS, SPEEDS_MPS[0]), SPEEDS_MPS[1]
            )
        elif key in COMMANDS and not is_repeat:
            self._start(getattr(self._waiter, COMMANDS[key]))

    def _drive(self, key: str | None) -> None:
        if self._pending and self._pending.done():
            finished, self._pending = self._pending, None
            finished.result()
        self._blocked_key = self._blocked_key if key == self._blocked_key else None
        if key not in MOVES:
            if self.walking:
                self._start(self._waiter.stop)
            return
        forward, left, turn = MOVES[key]
        speed_mps = max(forward * self.speed_mps, -BACKWARD_MPS)
        across = {"sideways_mps": left * SIDEWAYS_MPS, "turn_radps": turn * TURN_RADPS}
        if self.walking and not self._client.steer(speed_mps, **across):
            raise VislocoError("the walk was ended; let go of the key, and press it again")
        if not (self.walking or self._pending or self._blocked_key):
            self._client.start_walk(speed_mps, None, gait=self._gait, **across)
            self.walking, self.message = True, ""

    def _start(self, command: Callable[[], None]) -> None:
        """A motion is never queued: it would come when nobody expects it."""
        if self._pending:
            self.message = "still busy with the last command"
        else:
            self._pending, self.walking, self.message = self._thread.submit(command), False, ""
