"""The policy stage: perceive, let the network decide, and guard what it has decided."""

from typing import Annotated, Protocol

from visloco.runtime.action_ranges import BODY_SIZE
from visloco.runtime.config import Settings
from visloco.runtime.faults import Fault
from visloco.runtime.jit import kernel
from visloco.runtime.perception.camera_view import CameraMount
from visloco.runtime.perception.elevation_map import (
    ElevationMap,
    fade_changes,
    forget_all,
    forget_out_of_reach,
)
from visloco.runtime.perception.frames import CameraMemory, forget_views, take_frame
from visloco.runtime.perception.start_patch import StartPatch, assume_start_patch
from visloco.runtime.perception.support import SupportCache
from visloco.runtime.policy.action import is_finite, set_body, set_footholds
from visloco.runtime.policy.contract import Decision, Observation
from visloco.runtime.policy.observation import LastDecision, observe
from visloco.runtime.record_types import Integers, Record, Records, blanks
from visloco.runtime.records import CAMERA_NAMES, MAX_CAMERAS, Action, Image, Mode, State
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.camera_monitor import MAX_IMAGE_AGE_S, CameraMonitor, camera_faults, note_image
from visloco.runtime.safety.crossing_limits import CrossingLimits, crossing_limits
from visloco.runtime.safety.guard import Guard, guard_walk, is_catching_push, is_up_against_wall
from visloco.runtime.safety.resting_place import RestingPlaces, choose_resting_place
from visloco.runtime.vectors import vec

HISTORY_TICKS = 64
DOUBTFUL_AGE_S = 0.15  # If an image is this old, ground that is missing may be the camera's fault.


class PolicyMemory(Record):
    """All that the stage remembers from one step to the next."""

    step: int
    image_number: Annotated[Integers, MAX_CAMERAS]
    last: LastDecision
    action: Action
    camera_monitor: CameraMonitor
    start_patch: StartPatch
    guard: Guard
    cameras: Annotated[Records[CameraMemory], MAX_CAMERAS]
    elevation: ElevationMap


class Workspace(Record):
    """The memory, and what is either fixed or worked out anew in each step."""

    robot: Robot
    limits: CrossingLimits
    memory: PolicyMemory
    support: SupportCache
    resting_places: RestingPlaces
    observation: Observation
    decision: Decision


class Decider(Protocol):
    """An ONNX network, or in training the teacher."""

    scored: bool  # It fills `scores`, and not `foothold`.
    can_trot: bool

    def decide(self, observation: Observation, decision: Decision) -> None: ...


@kernel
def _odometry_was_lost(states: Records[State]) -> bool:
    lost = False
    for index in range(len(states)):
        lost |= states[index].odometry_lost
    return lost


@kernel
def _perceive(
    workspaces: Records[Workspace],
    mounts: Records[CameraMount],
    states: Records[State],
    images: Records[Image],
) -> None:
    workspace, state = workspaces[0], states[len(states) - 1]
    memory, robot = workspace.memory, workspace.robot
    elevation, action = memory.elevation, memory.action
    is_up = state.mode == Mode.STANDING or state.mode == Mode.WALKING
    if memory.step == 0:
        memory.camera_monitor.first_s = state.time_s
        memory.start_patch.placed |= is_up  # A restarted process may find the robot anywhere.
    memory.step += 1
    if _odometry_was_lost(states):
        # Once the robot has been carried or has tumbled, the ground is no longer where it was seen.
        forget_all(elevation)
        memory.start_patch.placed = False
        for camera in range(len(images)):
            forget_views(memory.cameras[camera])
    elif not memory.start_patch.placed and is_up:
        assume_start_patch(memory.start_patch, elevation, robot, memory.cameras, mounts[0], state)
    fade_changes(elevation)
    forget_out_of_reach(elevation, vec(state.position_odom_m), memory.step)
    for camera in range(len(images)):
        image = images[camera]
        if image.number != memory.image_number[camera]:
            memory.image_number[camera], action.image_time_s[camera] = image.number, image.time_s
            changed, action.image_valid_share[camera] = note_image(memory.camera_monitor, camera, image)
            if changed:
                take_frame(
                    elevation, memory.cameras[camera], robot, image, mounts[camera], states, memory.step
                )
    observe(workspace.observation, robot, state, images, elevation, memory.last, memory.step)


@kernel
def _keep(last: LastDecision, decision: Decision) -> None:
    for leg in range(4):
        for axis in range(2):
            last.foothold[leg, axis] = decision.foothold[leg, axis]
    for index in range(BODY_SIZE):
        last.body[index] = decision.body[index]


@kernel
def _camera_faults(memory: PolicyMemory, mounts: Records[CameraMount], state: State, max_age_s: float) -> int:
    """A wall before the front camera's lens is no fault of the camera, or the robot could not back away."""
    faults = camera_faults(memory.camera_monitor, mounts, state, max_age_s)
    if is_up_against_wall(memory.guard, vec(memory.cameras[0].latest.position_odom_m)):
        return faults & ~Fault.LENS_COVERED.value
    return faults


@kernel
def _conclude(
    workspaces: Records[Workspace], scored: bool, mounts: Records[CameraMount], states: Records[State]
) -> None:
    workspace, state = workspaces[0], states[len(states) - 1]
    memory, robot, support, decision = (
        workspace.memory,
        workspace.robot,
        workspace.support,
        workspace.decision,
    )
    action, guard, elevation = memory.action, memory.guard, memory.elevation
    action.number = support.step = memory.step
    if not is_finite(decision, scored):
        action.faults = Fault.POLICY_OUTPUT.value  # The rest stays as it was, and so goes stale.
        return
    action.time_s, action.faults = state.time_s, 0
    guarded = guard.enabled and not is_catching_push(guard, state)
    set_footholds(action, decision, scored, guarded, robot, support, elevation, state)
    set_body(action, decision.body, robot)
    _keep(memory.last, decision)
    choose_resting_place(action, workspace.resting_places, elevation, state, robot)
    if not guard.enabled:
        return
    action.faults = _camera_faults(memory, mounts, state, MAX_IMAGE_AGE_S)
    ground_fault = guard_walk(
        action, guard, robot, workspace.limits, support, elevation, memory.cameras[0], state
    )
    if ground_fault and not action.faults:
        action.faults = _camera_faults(memory, mounts, state, DOUBTFUL_AGE_S) or ground_fault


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
        self.limits = workspace.limits = crossing_limits(self.robot, network.can_trot)
        self.memory.start_patch.extra_radius_m = settings.safety.blind_reach_m

    def step(self, states: Records[State], images: Records[Image]) -> Action:
        """The new action, from the last HISTORY_TICKS states and each mounted camera's newest image."""
        _perceive(self._workspaces, self._mounts, states, images)
        self._network.decide(self.observation, self.decision)
        _conclude(self._workspaces, self._network.scored, self._mounts, states)
        return self._action

    def inherit(self, earlier: PolicyMemory) -> None:
        """Take over what an earlier process knew of the ground, since a robot cannot see under its feet."""
        elevation = self.memory.elevation
        elevation.odom_m = earlier.elevation.odom_m
        elevation.seen_in[:] = earlier.elevation.seen_in > 0  # This stage counts its steps anew.
        self.memory.start_patch.placed = earlier.start_patch.placed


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
    _conclude(workspaces, True, *inputs[:2])
