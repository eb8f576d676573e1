"""The policy stage."""

from typing import Protocol

import numpy as np

from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.config import Settings
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.legacy_records import (
    ACTION,
    IMAGE,
    STATE,
    AnyRecord,
    AnyRecords,
    floats,
    integers,
    layout,
)
from visloco.runtime.perception.elevation_map import CELLS, POINTS, fade_changes, forget, forget_out_of_reach
from visloco.runtime.perception.frames import VIEW, take_frame
from visloco.runtime.policy.action import act
from visloco.runtime.policy.contract import DECISION, OBSERVATION
from visloco.runtime.policy.observation import observe
from visloco.runtime.safety.guard import GUARD, find_faults, note_image
from visloco.runtime.vectors import vec

HISTORY_TICKS = 64

MOUNT = layout(position_body_m=floats(3), rotation=floats(3, 3))  # body from optical
MEMORY = layout(
    step=int,
    image_number=integers(2),
    last=layout(foothold=floats(4, 2), body=floats(BODY_SIZE)),
    action=ACTION,
    guard=GUARD,
    views=(VIEW, (2,)),
    points=POINTS,
)
WHOLE = layout(memory=MEMORY, observation=OBSERVATION, decision=DECISION)


class Decider(Protocol):
    """An ONNX network, or in training the teacher."""

    scored: bool  # it fills `scores`, not `foothold`

    def decide(self, observation: AnyRecord, decision: AnyRecord) -> None: ...


@kernel
def _forget_if_lost(points: AnyRecord, states: AnyRecords) -> None:
    """The ground is no longer where it was seen once the robot has been carried, or has tumbled."""
    lost = False
    for index in range(len(states)):
        lost |= states[index].odometry_lost
    for cell in range(CELLS * CELLS if lost else 0):
        forget(points, cell // CELLS, cell)


@kernel
def _perceive(wholes: AnyRecords, mounts: AnyRecords, states: AnyRecords, images: AnyRecords) -> None:
    memory, observation, state = wholes[0].memory, wholes[0].observation, states[len(states) - 1]
    if memory.step == 0:
        memory.guard.first_s = state.time_s
    memory.step += 1
    _forget_if_lost(memory.points, states)
    fade_changes(memory.points)
    forget_out_of_reach(memory.points, vec(state.position_odom_m), memory.step)
    for camera in range(2):
        image = images[camera]
        if image.number != memory.image_number[camera]:
            memory.image_number[camera] = image.number
            memory.action.image_time_s[camera] = image.time_s
            changed, memory.action.image_valid_share[camera] = note_image(memory.guard, camera, image)
            if changed:
                take_frame(memory.points, memory.views[camera], image, mounts[camera], states, memory.step)
    observe(observation, state, images, memory.points, memory.last, memory.step)


@kernel
def _conclude(
    wholes: AnyRecords, scored: bool, mounts: AnyRecords, states: AnyRecords, images: AnyRecords
) -> None:
    memory, decision = wholes[0].memory, wholes[0].decision
    action, state = memory.action, states[len(states) - 1]
    action.number, action.faults = memory.step, Fault.POLICY_OUTPUT.value
    if act(action, decision, scored, state, memory.points):
        action.faults = find_faults(memory, state, images, mounts) if memory.guard.enabled else 0
        for leg in range(4):
            for axis in range(2):
                memory.last.foothold[leg, axis] = decision.foothold[leg, axis]
        for i in range(BODY_SIZE):
            memory.last.body[i] = decision.body[i]


class PolicyStage:
    """Training turns the `guard` off, so that it learns from what the guard would have prevented."""

    def __init__(self, settings: Settings, network: Decider, guard: bool = True) -> None:
        self._wholes = np.zeros(1, WHOLE)  # Numba takes an array from Python far more quickly than a record
        self.memory, self.observation, self.decision = self._wholes[0]
        self._action = self.memory["action"]
        self._network = network
        self.memory["guard"]["enabled"] = guard
        self.memory["guard"]["blind_reach_m"] = settings.safety.blind_reach_m
        mounts = [
            (camera.position_m, camera.rotation_body_from_optical())
            for camera in settings.camera.mounted().values()
        ]
        self._mounts = np.array(mounts, MOUNT)

    def step(self, states: AnyRecords, images: AnyRecords) -> AnyRecord:
        """The new ACTION, from the last HISTORY_TICKS states and each camera's newest image."""
        _perceive(self._wholes, self._mounts, states, images)
        self._network.decide(self.observation, self.decision)
        _conclude(self._wholes, self._network.scored, self._mounts, states, images)
        return self._action


def warm_up() -> None:
    wholes, inputs = np.zeros(1, WHOLE), (np.zeros(2, MOUNT), np.zeros(1, STATE), np.zeros(2, IMAGE))
    _perceive(wholes, *inputs)
    _conclude(wholes, True, *inputs)
