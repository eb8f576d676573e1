"""What a client may ask, and the checks against malformed, late, doubled and flooding requests."""

from typing import Annotated, Literal

from pydantic import Field

from visloco.runtime.bus import wire
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.toml_file import validate
from visloco.runtime.toml_schema import Section, quantity

MAX_REQUESTS_A_SECOND = 200  # The limit is for each connection.
MAX_SPEED_MPS = 1.0
MAX_SIDEWAYS_MPS = 0.3
MAX_TURN_RADPS = 1.0
MAX_STEP_TICKS = 250

Speed = Annotated[float, quantity(-MAX_SPEED_MPS, MAX_SPEED_MPS, "m/s")]
Sideways = Annotated[float, quantity(-MAX_SIDEWAYS_MPS, MAX_SIDEWAYS_MPS, "m/s")]
Turn = Annotated[float, quantity(-MAX_TURN_RADPS, MAX_TURN_RADPS, "rad/s")]
Duration = Annotated[float, quantity(0.01, 86_400, "s")]
Gait = Literal["trot", "pace", "walk", "auto"]


class Walk(Section):
    speed_mps: Speed | None = None
    sideways_mps: Sideways = 0.0
    turn_radps: Turn = 0.0
    gait: Gait | None = None
    duration_s: Duration | None = None


class Request(Walk):
    id: Annotated[int, Field(ge=0, lt=1 << 63)]  # It rises with each request of a client.
    verb: Literal["hello", "stand", "walk", "steer", "stop", "sit", "estop", "reset", "latest", "step"]
    height_m: float | None = None  # For `stand`. Its range depends on the robot.
    topic: Annotated[str, Field(max_length=64)] = ""  # For `latest`.
    ticks: Annotated[int, Field(ge=0, le=MAX_STEP_TICKS)] = 0  # For `step`.
    client: Annotated[str, Field(max_length=64)] = ""  # A random token that only its client knows.
    name: Annotated[str, Field(max_length=80, pattern=r"^[ -~]*$")] = "a client"  # Others see it.
    run: Annotated[str, Field(max_length=64)] = ""  # It is copied from an earlier reply.
    clock_s: float = 0.0  # The clock in the latest reply, plus the time since that came.


def parse(frames: list[bytes]) -> Request:
    if len(frames) != 1:
        raise InputError("a request is one frame")
    message = wire.unpack(frames[0])
    if not all(isinstance(key, str) and not isinstance(value, list | dict) for key, value in message.items()):
        raise InputError("a request is a flat map with text for keys")
    return validate(message, Request)


class RequestFilter:
    """Remembers just enough of each client to refuse a flood or a repeat."""

    def __init__(self, run: str) -> None:
        self._run = run
        self._second = 0
        self._counts: dict[bytes, int] = {}
        self._last: dict[str, tuple[int, float]] = {}  # Each client's last id, and when that came.

    def flooding(self, peer: bytes, now_s: float) -> bool:
        if int(now_s) != self._second:
            self._second = int(now_s)
            self._counts.clear()
            # A repeat of anything older is refused for its age.
            forget_s = now_s - 4 * wire.MAX_REQUEST_AGE_S
            self._last = {client: last for client, last in self._last.items() if last[1] > forget_s}
        self._counts[peer] = self._counts.get(peer, 0) + 1
        return self._counts[peer] > MAX_REQUESTS_A_SECOND

    def check_fresh(self, request: Request, now_s: float) -> None:
        if not request.client:
            raise InputError("client is required")
        if request.run != self._run:
            raise VislocoError("the command was meant for another run of the daemon")
        if abs(now_s - request.clock_s) > wire.MAX_REQUEST_AGE_S:
            raise VislocoError(f"the command took over {wire.MAX_REQUEST_AGE_S} s to arrive")
        if request.id <= self._last.get(request.client, (-1, 0.0))[0]:
            raise VislocoError("the command is a repeat")
        self._last[request.client] = request.id, now_s
