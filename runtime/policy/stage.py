"""The policy stage."""

from typing import Annotated, Protocol

from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.config import Settings
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.perception.elevation_map import (
    CELLS,
    ElevationMap,
    fade_changes,
    forget,
    forget_out_of_reach,
)
from visloco.runtime.perception.frames import CameraMount, CameraView, take_frame
from visloco.runtime.policy.action import act
from visloco.runtime.policy.contract import Decision, Observation
from visloco.runtime.policy.observation import LastDecision, observe
from visloco.runtime.record_types import (
    Integers,
    Record,
    Records,
    blanks,
)
from visloco.runtime.records import CAMERA_NAMES, MAX_CAMERAS, Action, Image, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.guard import Guard, find_faults, note_image
from visloco.runtime.vectors import vec

HISTORY_TICKS = 64


class PolicyMemory(Record):
    """All that the stage remembers from one step to the next."""

    step: int
    image_number: Annotated[Integers, MAX_CAMERAS]
    last: LastDecision
    action: Action
    guard: Guard
    views: Annotated[Records[CameraView], MAX_CAMERAS]
    elevation: ElevationMap


class Workspace(Record):
    robot: Robot
    memory: PolicyMemory
    observation: Observation
    decision: Decision


class Decider(Protocol):
    """An ONNX network, or in training the teacher."""

    scored: bool  # it fills `scores`, not `foothold`

    def decide(self, observation: Observation, decision: Decision) -> None: ...


@kernel
def _forget_if_lost(elevation: ElevationMap, states: Records[State]) -> None:
    """The ground is no longer where it was seen once the robot has been carried, or has tumbled."""
    lost = False
    for index in range(len(states)):
        lost |= states[index].odometry_lost
    for cell in range(CELLS * CELLS if lost else 0):
        forget(elevation, cell // CELLS, cell)


@kernel
def _perceive(
    workspaces: Records[Workspace],
    mounts: Records[CameraMount],
    states: Records[State],
    images: Records[Image],
) -> None:
    memory, observation, state = workspaces[0].memory, workspaces[0].observation, states[len(states) - 1]
    if memory.step == 0:
        memory.guard.first_s = state.time_s
    memory.step += 1
    _forget_if_lost(memory.elevation, states)
    fade_changes(memory.elevation)
    forget_out_of_reach(memory.elevation, vec(state.position_odom_m), memory.step)
    for camera in range(len(images)):
        image = images[camera]
        if image.number != memory.image_number[camera]:
            memory.image_number[camera] = image.number
            memory.action.image_time_s[camera] = image.time_s
            changed, memory.action.image_valid_share[camera] = note_image(memory.guard, camera, image)
            if changed:
                take_frame(
                    workspaces[0].robot,
                    memory.elevation,
                    memory.views[camera],
                    image,
                    mounts[camera],
                    states,
                    memory.step,
                )
    observe(observation, workspaces[0].robot, state, images, memory.elevation, memory.last, memory.step)


@kernel
def _conclude(
    workspaces: Records[Workspace],
    scored: bool,
    mounts: Records[CameraMount],
    states: Records[State],
    images: Records[Image],
) -> None:
    memory, decision = workspaces[0].memory, workspaces[0].decision
    action, state = memory.action, states[len(states) - 1]
    action.number, action.faults = memory.step, Fault.POLICY_OUTPUT.value
    if act(workspaces[0].robot, action, decision, scored, state, memory.elevation):
        action.faults = (
            find_faults(
                workspaces[0].robot,
                memory.guard,
                memory.elevation,
                memory.views[0],
                action,
                state,
                images,
                mounts,
            )
            if memory.guard.enabled
            else 0
        )
        for leg in range(4):
            for axis in range(2):
                memory.last.foothold[leg, axis] = decision.foothold[leg, axis]
        for i in range(BODY_SIZE):
            memory.last.body[i] = decision.body[i]


class PolicyStage:
    """Training turns the `guard` off, so that it learns from what the guard would have prevented."""

    def __init__(self, settings: Settings, network: Decider, guard: bool = True) -> None:
        # Numba takes an array from Python far more quickly than a large record.
        self._workspaces = blanks(Workspace, 1)
        workspace = self._workspaces[0]
        self.robot, self.memory = workspace.robot, workspace.memory
        self.observation, self.decision = workspace.observation, workspace.decision
        self._action, self._network, self._mounts = self.memory.action, network, _mounts(settings)
        workspace.robot = settings.robot.record()
        self.memory.guard.enabled = guard
        self.memory.guard.blind_reach_m = settings.safety.blind_reach_m

    def step(self, states: Records[State], images: Records[Image]) -> Action:
        """The new action, from the last HISTORY_TICKS states and each mounted camera's newest image."""
        _perceive(self._workspaces, self._mounts, states, images)
        self._network.decide(self.observation, self.decision)
        _conclude(self._workspaces, self._network.scored, self._mounts, states, images)
        return self._action

    def inherit(self, earlier: PolicyMemory) -> None:
        """Take over what an earlier process knew of the ground, since a robot cannot see under its feet."""
        elevation, guard = self.memory.elevation, self.memory.guard
        elevation.odom_m = earlier.elevation.odom_m
        elevation.seen_in[:] = earlier.elevation.seen_in > 0  # This stage counts its steps anew.
        guard.placed, guard.plain = earlier.guard.placed, earlier.guard.plain
        guard.place_odom_m = earlier.guard.place_odom_m


def _mounts(settings: Settings) -> Records[CameraMount]:
    cameras = settings.camera.mounted()
    mounts = blanks(CameraMount, len(cameras))
    for mount, (name, camera) in zip(mounts, cameras.items(), strict=True):
        mount.name, mount.position_body_m[:] = CAMERA_NAMES.index(name), camera.position_m
        mount.rotation = camera.rotation_body_from_optical()
    return mounts


def warm_up() -> None:
    workspaces, inputs = blanks(Workspace, 1), (blanks(CameraMount, 1), blanks(State, 1), blanks(Image, 1))
    workspaces[0].robot = Settings().robot.record()
    _perceive(workspaces, *inputs)
    _conclude(workspaces, True, *inputs)
