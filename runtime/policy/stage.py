"""The policy stage."""

from typing import Protocol

import numpy as np

from visloco.runtime.config import Settings
from visloco.runtime.jit import kernel
from visloco.runtime.policy.action import act
from visloco.runtime.policy.contract import BODY_SIZE, DECISION, OBSERVATION
from visloco.runtime.policy.frames import VIEW, take_frame
from visloco.runtime.policy.observation import observe
from visloco.runtime.policy.points import POINTS, forget_out_of_reach
from visloco.runtime.records import (
    ACTION,
    IMAGE,
    IMAGE_HEIGHT,
    IMAGE_WIDTH,
    STATE,
    Record,
    Records,
    blank,
    floats,
    integers,
    layout,
)
from visloco.runtime.vectors import vec

HISTORY_TICKS = 64

MOUNT = layout(position_body_m=floats(3), rotation=floats(3, 3))  # body from optical
MEMORY = layout(
    step=int,
    image_number=integers(2),
    last=layout(foothold=floats(4, 2), body=floats(BODY_SIZE)),
    action=ACTION,
    vantage=VIEW,
    points=POINTS,
)


class Decider(Protocol):
    """An ONNX network, or in training the teacher."""

    scored: bool  # it fills `scores`, not `foothold`

    def decide(self, observation: Record, decision: Record) -> None: ...


@kernel
def _valid_share(image: Record) -> float:
    count = 0
    for row in range(IMAGE_HEIGHT):
        for column in range(IMAGE_WIDTH):
            count += int(image.valid[row, column])
    return count / (IMAGE_HEIGHT * IMAGE_WIDTH)


@kernel
def _perceive(memory: Record, observation: Record, mounts: Records, states: Records, images: Records) -> None:
    state = states[len(states) - 1]
    memory.step += 1
    forget_out_of_reach(memory.points, vec(state.position_odom_m), memory.step)
    for camera in range(2):
        image = images[camera]
        if image.number != memory.image_number[camera]:
            memory.image_number[camera] = image.number
            memory.action.image_time_s[camera] = image.time_s
            memory.action.image_valid_share[camera] = _valid_share(image)
            take_frame(memory.points, memory.vantage, image, mounts[camera], states, memory.step)
    observe(observation, state, images, memory.points, memory.last, memory.step)


@kernel
def _conclude(memory: Record, decision: Record, scored: bool, states: Records) -> None:
    memory.action.number = memory.step
    if act(memory.action, decision, scored, states[len(states) - 1], memory.points):
        for leg in range(4):
            for axis in range(2):
                memory.last.foothold[leg, axis] = decision.foothold[leg, axis]
        for i in range(BODY_SIZE):
            memory.last.body[i] = decision.body[i]


class PolicyStage:
    def __init__(self, settings: Settings, network: Decider, guard: bool = True) -> None:
        self.memory, self.observation, self.decision = blank(MEMORY), blank(OBSERVATION), blank(DECISION)
        self._action = self.memory["action"]
        self._network = network
        mounts = [
            (camera.position_m, camera.rotation_body_from_optical()) for camera in settings.camera.both()
        ]
        self._mounts = np.array(mounts, MOUNT)

    def step(self, states: Records, images: Records) -> Record:
        """The new ACTION, from the last HISTORY_TICKS states and each camera's newest image."""
        _perceive(self.memory, self.observation, self._mounts, states, images)
        self._network.decide(self.observation, self.decision)
        _conclude(self.memory, self.decision, self._network.scored, states)
        return self._action


def warm_up() -> None:
    memory, states = blank(MEMORY), np.zeros(1, STATE)
    _perceive(memory, blank(OBSERVATION), np.zeros(2, MOUNT), states, np.zeros(2, IMAGE))
    _conclude(memory, blank(DECISION), True, states)
