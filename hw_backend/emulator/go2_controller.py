"""The Go2's built-in controller, as far as taking over meets it: it stands, lies down, stops and starts."""

import json
import math

import numpy as np

from visloco.hw_backend.go2 import messages, services
from visloco.hw_backend.go2.dds import Participant
from visloco.runtime.record_types import Floats

MODE = "normal"
STANDING_RAD = np.tile([0.0, 0.67, -1.3], 4)
LYING_RAD = np.tile([0.0, 1.36, -2.65], 4)
STIFFNESS_NMPRAD, DAMPING_NMSPRAD = 40.0, 1.0
MOVE_S = 1.2
START_S = 0.3  # A mode that has been selected starts after this long.
UNKNOWN_API, UNKNOWN_MODE = 3203, 7004


class BuiltInController:
    def __init__(self, participant: Participant, running: bool) -> None:
        self._start_s = -math.inf if running else math.inf
        self._now_s = 0.0
        self._goal_rad = STANDING_RAD
        self._move: tuple[float, Floats] | None = None  # This holds when and where the present move began.
        self._services = {
            name: (
                participant.reader(services.request_topic(name), messages.Request, services.QUEUE_DEPTH),
                participant.writer(services.response_topic(name), messages.Response, services.QUEUE_DEPTH),
            )
            for name in (services.SWITCHER, services.SPORT)
        }

    @property
    def running(self) -> bool:
        return self._now_s >= self._start_s

    def serve(self, now_s: float) -> None:
        self._now_s = now_s
        for name, (requests, responses) in self._services.items():
            for sample in requests.take():
                if name == services.SPORT and not self.running:
                    continue
                request = messages.Request.deserialize(sample.cdr)
                identity = request.header.identity
                code, data = self._obey(name, identity.api_id, request.parameter)
                header = messages.ResponseHeader(identity, messages.ResponseStatus(code))
                responses.write(services.to_cdr(messages.Response(header, data, [])))

    def target_rad(self, joint_rad: Floats) -> Floats:
        began_s, from_rad = self._move = self._move or (self._now_s, joint_rad.flatten())
        share = min((self._now_s - began_s) / MOVE_S, 1.0)
        return np.asarray(from_rad + share * (self._goal_rad - from_rad))

    def _obey(self, service: str, api: int, parameter: str) -> services.Answer:
        match service, api:
            case services.SWITCHER, services.CHECK_MODE:
                return services.Answer(0, json.dumps({"form": "0", "name": MODE if self.running else ""}))
            case services.SWITCHER, services.RELEASE_MODE:
                self._start_s = math.inf
            case services.SWITCHER, services.SELECT_MODE:
                if services.mode_name(services.Answer(0, parameter)) != MODE:
                    return services.Answer(UNKNOWN_MODE, "")
                if not self.running:
                    self._start_s, self._goal_rad, self._move = self._now_s + START_S, STANDING_RAD, None
            case services.SPORT, services.STAND_DOWN:
                if self._goal_rad is not LYING_RAD:
                    self._goal_rad, self._move = LYING_RAD, None
            case _:
                return services.Answer(UNKNOWN_API, "")
        return services.Answer(0, "")
