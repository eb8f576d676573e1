"""The events of a fault campaign. Each says how it is brought about, and what must follow."""

import signal
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from visloco.runtime.config.safety import POWER_RANGE_W
from visloco.runtime.errors import InputError
from visloco.runtime.robot.model import Robot
from visloco.sim_backend.campaign.daemon_under_test import DaemonUnderTest

ROUGH = ("stones", "piles", "stairs")
LOW_POWER_LIMIT_W = 110.0  # A robot of the reference weight passes this at its top speed.
YAW_RATE_INDEX = 2  # This is its place in the policy's `command` input.


class Ending(Enum):
    WALKS_ON = "stands, recovers"
    STANDS = "stands"
    HANGS = "holds its pose"
    LIES = "sits"
    LATCHES = "brakes, latches"
    EXITS = "sits, exits"
    VANISHES = "leaves no process"


class Setup(NamedTuple):
    """What every daemon of a campaign runs."""

    policy: str
    robot: str
    physics: str
    model: Robot  # This holds the figures of `robot`.

    def options(self) -> dict[str, object]:
        return {"--policy": self.policy, "--robot": self.robot, "--physics": self.physics}


class Event(NamedTuple):
    inject: Callable[
        [DaemonUnderTest, int], None
    ]  # It is given a random number, which picks a leg or a camera.
    ending: Ending
    faults: tuple[str, ...] = ()  # One of these must be reported.
    terrains: tuple[str, ...] = ROUGH
    restarted: str | None = None  # This process must come back.
    # Given a folder and the setup, this returns the options that the event's daemon needs or replaces.
    options: Callable[[Path, Setup], dict[str, object]] | None = None


def _signal(process: str, *numbers: int) -> Callable[[DaemonUnderTest, int], None]:
    return lambda daemon, number: daemon.send_signal(process, numbers[number % len(numbers)])


def _request(name: str) -> Callable[[DaemonUnderTest, int], None]:
    return lambda daemon, number: daemon.request_fault(name, number)


def _steer(steering: dict[str, float] | None) -> Callable[[DaemonUnderTest, int], None]:
    return lambda daemon, _: setattr(daemon, "steering", steering)


def _estop_while_the_rest_hang(daemon: DaemonUnderTest, _: int) -> None:
    others = "supervisor", "camera", "policy", "telemetry"
    for process in others:
        daemon.send_signal(process, signal.SIGSTOP)
    daemon.client.estop()
    for process in reversed(others):
        daemon.send_signal(process, signal.SIGCONT)


def _low_power_limit(folder: Path, setup: Setup) -> dict[str, object]:
    limit_w = max(LOW_POWER_LIMIT_W * setup.model.weight_scale, POWER_RANGE_W[0])
    (folder / "power.toml").write_text(f"[safety]\nmax_power_w = {limit_w}\n")
    return {"--config": folder / "power.toml"}


def _policy_that_fails_in_a_turn(folder: Path, setup: Setup) -> dict[str, object]:
    """Add zero times the root of the rightward yaw rate to the body's motion, so a left turn gives NaN."""
    try:
        import onnx
    except ImportError:
        raise InputError("policy-nan rewrites the policy, which needs `pip install onnx`") from None
    model = onnx.load(setup.policy)
    graph, node = model.graph, onnx.helper.make_node
    for producer in graph.node:
        producer.output[:] = ["sound_body" if name == "body" else name for name in producer.output]
    if all(tensor.name != "command" for tensor in graph.input):
        graph.input.append(onnx.helper.make_tensor_value_info("command", onnx.TensorProto.FLOAT, [1, 6]))
    graph.node.extend(
        [
            node("Constant", [], ["nan_index"], value_ints=[YAW_RATE_INDEX]),
            node("Gather", ["command", "nan_index"], ["nan_left"], axis=1),
            node("Neg", ["nan_left"], ["nan_right"]),
            node("Sqrt", ["nan_right"], ["nan_root"]),
            node("Sub", ["nan_root", "nan_root"], ["nan_zero"]),
            node("Add", ["sound_body", "nan_zero"], ["body"]),
        ]
    )
    onnx.save(model, folder / "failing.onnx")
    return {"--policy": folder / "failing.onnx"}


_ON, _LEG = Ending.WALKS_ON, ("blocked_leg", "foot_sensor")
EVENTS = {
    "camera-dies": Event(_signal("camera", signal.SIGKILL), _ON, ("camera_stale",), restarted="camera"),
    "camera-hangs": Event(_signal("camera", signal.SIGSTOP), _ON, ("camera_stale",), restarted="camera"),
    "policy-dies": Event(_signal("policy", signal.SIGKILL), _ON, ("policy_stale",), restarted="policy"),
    "policy-hangs": Event(_signal("policy", signal.SIGSTOP), _ON, ("policy_stale",), restarted="policy"),
    "lens-covered": Event(_request("cover"), _ON, ("lens_covered",)),
    "depth-frozen": Event(_request("freeze"), _ON, ("camera_stale",)),
    # On stairs the mirror can fill the whole image.
    "no-depth-ahead": Event(_request("mirror"), _ON, ("unseen_ground", "drop", "lens_covered")),
    "policy-nan": Event(
        _steer({"turn_radps": 0.05}), _ON, ("policy_output",), options=_policy_that_fails_in_a_turn
    ),
    "sender-silent": Event(_steer(None), _ON),
    "impassable": Event(_steer({}), Ending.STANDS, ("drop", "wall"), ("impassable",)),
    "caught-foot": Event(_request("caught-foot"), Ending.STANDS, _LEG),
    "stuck-foot-sensor": Event(_request("stuck-foot"), Ending.STANDS, _LEG),
    "greasy-foot": Event(_request("greasy-foot"), Ending.STANDS, ("slip",), ("flat",)),
    "lifted": Event(_request("lift"), Ending.HANGS, ("lifted",)),
    "hot-motor": Event(_request("hot-motor"), Ending.LIES, ("hot_motor",)),
    "low-battery": Event(_request("low-battery"), Ending.LIES, ("low_battery",)),
    "late-ticks": Event(_request("slow-ticks"), Ending.LIES, ("late_ticks",)),
    "power": Event(_steer({"speed_mps": 1.0}), Ending.LIES, ("power",), ("flat",), options=_low_power_limit),
    "shutdown": Event(
        _signal("supervisor", signal.SIGTERM, signal.SIGINT), Ending.EXITS, (), ("stairs", "piles")
    ),
    "estop": Event(lambda daemon, _: daemon.client.estop(), Ending.LATCHES, ("estop",)),
    "estop-rest-hung": Event(_estop_while_the_rest_hang, Ending.LATCHES, ("estop",)),
    "state-stale": Event(_request("silence"), Ending.LATCHES, ("state_stale",)),
    "state-nan": Event(_request("nan"), Ending.LATCHES, ("state_implausible",)),
    "state-zeros": Event(_request("zeros"), Ending.LATCHES, ("state_implausible",)),
    "dead-motor": Event(_request("dead-motor"), Ending.LATCHES, ("motor_dropout",)),
    "motor-fault": Event(_request("motor-fault"), Ending.LATCHES, ("motor_dropout",)),
    "tipped-over": Event(_request("tip"), Ending.LATCHES, ("tilt",), ("flat",)),
    "control-dies": Event(_signal("control", signal.SIGKILL), Ending.VANISHES),
    "control-hangs": Event(_signal("control", signal.SIGSTOP), Ending.VANISHES),
    "supervisor-killed": Event(_signal("supervisor", signal.SIGKILL), Ending.VANISHES),
}
GROUPS = {
    "all": tuple(EVENTS),
    "vision": tuple(name for name, event in EVENTS.items() if event.ending == _ON and event.faults),
    "restarts": tuple(name for name, event in EVENTS.items() if event.restarted),
}
