"""Requests to the Go2's own services: the motion switcher, and the built-in controller that it starts."""

import json
import secrets
import struct
import time
from typing import Any, NamedTuple

from visloco.hw_backend.go2 import messages
from visloco.hw_backend.go2.dds import Participant
from visloco.hw_backend.go2.packets import CDR_HEADER

SWITCHER, SPORT = "motion_switcher", "sport"
CHECK_MODE, SELECT_MODE, RELEASE_MODE = 1001, 1002, 1003  # These are the switcher's.
STAND_DOWN = 1005  # This is the built-in controller's.
QUEUE_DEPTH = 16  # Every client hears the answers to all the others.
POLL_S = 0.01

_IDENTITY = struct.Struct("<qq")  # A request and its answer both begin with their id and their API's.


class Answer(NamedTuple):
    code: int  # Zero means success.
    data: str


def request_topic(service: str) -> str:
    return f"rt/api/{service}/request"


def response_topic(service: str) -> str:
    return f"rt/api/{service}/response"


def to_cdr(message: Any) -> bytes:
    cdr: bytes = message.serialize(use_version_2=False)
    return cdr + bytes(-len(cdr) % 4)


def request_cdr(request_id: int, api: int, parameter: dict[str, str]) -> bytes:
    identity = messages.RequestIdentity(request_id, api)
    header = messages.RequestHeader(identity, messages.RequestLease(0), messages.RequestPolicy(0, False))
    return to_cdr(messages.Request(header, json.dumps(parameter), []))


def identity_of(cdr: bytes) -> tuple[int, int]:
    """Return the id and the API of a request or an answer."""
    return _IDENTITY.unpack_from(cdr, len(CDR_HEADER))


def mode_name(answer: Answer | None) -> str | None:
    """Read the answer to CHECK_MODE. An empty name means that no built-in controller runs."""
    try:
        name = json.loads(answer.data)["name"] if answer and answer.code == 0 else None
    except (ValueError, TypeError, KeyError):
        return None
    return name if isinstance(name, str) else None


class Service:
    def __init__(self, participant: Participant, name: str) -> None:
        self._requests = participant.writer(request_topic(name), messages.Request)
        self._responses = participant.reader(response_topic(name), messages.Response, QUEUE_DEPTH)
        self._first_id = self._next_id = secrets.randbits(62)

    def ask(self, api: int, **parameter: str) -> None:
        self._requests.write(request_cdr(self._next_id, api, parameter))
        self._next_id += 1

    def answer(self) -> Answer | None:
        """Return the newest answer to any request of ours, without waiting."""
        ours = range(self._first_id, self._next_id)
        for sample in reversed(self._responses.take()):
            if identity_of(sample.cdr)[0] in ours:
                response = messages.Response.deserialize(sample.cdr)
                return Answer(response.header.status.code, response.data)
        return None

    def call(self, api: int, timeout_s: float, **parameter: str) -> Answer | None:
        """Ask, and wait for the answer to this very request."""
        self._first_id, deadline_s = self._next_id, time.monotonic() + timeout_s
        self.ask(api, **parameter)
        while (answer := self.answer()) is None and time.monotonic() < deadline_s:
            time.sleep(POLL_S)
        return answer


class SwitcherRequests:
    """Overhears what other programs ask of the motion switcher."""

    def __init__(self, participant: Participant) -> None:
        self._requests = participant.reader(request_topic(SWITCHER), messages.Request, QUEUE_DEPTH)

    def apis(self) -> list[int]:
        return [identity_of(sample.cdr)[1] for sample in self._requests.take()]
