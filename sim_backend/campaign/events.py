"""The events of a fault campaign: how each is brought about, and what must follow."""

import signal
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from visloco.runtime.errors import InputError
from visloco.sim_backend.campaign.daemon_under_test import Subject

ROUGH = ("stones", "piles", "stairs")


class Ending(Enum):
    WALKS_ON = "stands, recovers"
    STANDS = "stands"
    HANGS = "holds its pose"
    LIES = "sits"
    LATCHES = "brakes, latches"
    EXITS = "sits, exits"
    VANISHES = "leaves no process"


class Event(NamedTuple):
    inject: Callable[[Subject, int], None]  # the number is random
    ending: Ending
    faults: tuple[str, ...] = ()  # one of these must be reported
    terrains: tuple[str, ...] = ROUGH
    restarted: str | None = None  # the process that must come back
    options: Callable[[Path, str], list[object]] | None = (
        None  # that its daemon needs, given folder and policy
    )


def _signal(process: str, *numbers: int) -> Callable[[Subject, int], None]:
    return lambda subject, number: subject.send_signal(process, numbers[number % len(numbers)])


def _mishap(name: str) -> Callable[[Subject, int], None]:
    return lambda subject, number: subject.send_mishap(name, number)


def _steer(steering: dict[str, float] | None) -> Callable[[Subject, int], None]:
    return lambda subject, _: setattr(subject, "steering", steering)


def _estop_while_the_rest_hang(subject: Subject, _: int) -> None:
    others = "supervisor", "camera", "policy", "telemetry"
    for process in others:
        subject.send_signal(process, signal.SIGSTOP)
    subject.client.estop()
    for process in reversed(others):
        subject.send_signal(process, signal.SIGCONT)


def _low_power_limit(folder: Path, _: str) -> list[object]:
    (folder / "power.toml").write_text("[safety]\nmax_power_w = 110\n")
    return ["--config", folder / "power.toml"]


def _policy_that_fails_in_a_turn(folder: Path, policy: str) -> list[object]:
    """Adds zero times the root of the rightward yaw rate to the body's motion."""
    try:
        import onnx
    except ImportError:
        raise InputError("policy-nan rewrites the policy, which needs `pip install onnx`") from None
    model = onnx.load(policy)
    graph, node = model.graph, onnx.helper.make_node
    for producer in graph.node:
        producer.output[:] = ["sound_body" if name == "body" else name for name in producer.output]
    if all(tensor.name != "command" for tensor in graph.input):
        graph.input.append(onnx.helper.make_tensor_value_info("command", onnx.TensorProto.FLOAT, [1, 6]))
    graph.node.extend(
        [
            node("Constant", [], ["nan_index"], value_ints=[2]),
            node("Gather", ["command", "nan_index"], ["nan_left"], axis=1),
            node("Neg", ["nan_left"], ["nan_right"]),
            node("Sqrt", ["nan_right"], ["nan_root"]),
            node("Sub", ["nan_root", "nan_root"], ["nan_zero"]),
            node("Add", ["sound_body", "nan_zero"], ["body"]),
        ]
    )
    onnx.save(model, folder / "failing.onnx")
    return ["--policy", folder / "failing.onnx"]


_ON, _LEG = Ending.WALKS_ON, ("blocked_leg", "foot_sensor")
EVENTS = {
    "camera-dies": Event(_signal("camera", signal.SIGKILL), _ON, ("camera_stale",), restarted="camera"),
    "camera-hangs": Event(_signal("camera", signal.SIGSTOP), _ON, ("camera_stale",), restarted="camera"),
    "policy-dies": Event(_signal("policy", signal.SIGKILL), _ON, ("policy_stale",), restarted="policy"),
    "policy-hangs": Event(_signal("policy", signal.SIGSTOP), _ON, ("policy_stale",), restarted="policy"),
    "lens-covered": Event(_mishap("cover"), _ON, ("lens_covered",)),
    "depth-frozen": Event(_mishap("freeze"), _ON, ("camera_stale",)),
    # On stairs the mirror can fill the whole image.
    "no-depth-ahead": Event(_mishap("mirror"), _ON, ("unseen_ground", "drop", "lens_covered")),
    "policy-nan": Event(
        _steer({"turn_radps": 0.05}), _ON, ("policy_output",), options=_policy_that_fails_in_a_turn
    ),
    "sender-silent": Event(_steer(None), _ON),
    "impassable": Event(_steer({}), Ending.STANDS, ("drop", "wall"), ("impassable",)),
    "caught-foot": Event(_mishap("caught-foot"), Ending.STANDS, _LEG),
    "stuck-foot-sensor": Event(_mishap("stuck-foot"), Ending.STANDS, _LEG),
    "greasy-foot": Event(_mishap("greasy-foot"), Ending.STANDS, ("slip",), ("flat",)),
    "lifted": Event(_mishap("lift"), Ending.HANGS, ("lifted",)),
    "hot-motor": Event(_mishap("hot-motor"), Ending.LIES, ("hot_motor",)),
    "late-ticks": Event(_mishap("slow-ticks"), Ending.LIES, ("late_ticks",)),
    "power": Event(_steer({"speed_mps": 1.0}), Ending.LIES, ("power",), ("flat",), options=_low_power_limit),
    "shutdown": Event(
        _signal("supervisor", signal.SIGTERM, signal.SIGINT), Ending.EXITS, (), ("stairs", "piles")
    ),
    "estop": Event(lambda subject, _: subject.client.estop(), Ending.LATCHES, ("estop",)),
    "estop-rest-hung": Event(_estop_while_the_rest_hang, Ending.LATCHES, ("estop",)),
    "state-stale": Event(_mishap("silence"), Ending.LATCHES, ("state_stale",)),
    "state-nan": Event(_mishap("nan"), Ending.LATCHES, ("state_implausible",)),
    "state-zeros": Event(_mishap("zeros"), Ending.LATCHES, ("state_implausible",)),
    "dead-motor": Event(_mishap("dead-motor"), Ending.LATCHES, ("motor_dropout",)),
    "tipped-over": Event(_mishap("tip"), Ending.LATCHES, ("tilt",), ("flat",)),
    "control-dies": Event(_signal("control", signal.SIGKILL), Ending.VANISHES),
    "control-hangs": Event(_signal("control", signal.SIGSTOP), Ending.VANISHES),
    "supervisor-killed": Event(_signal("supervisor", signal.SIGKILL), Ending.VANISHES),
}
GROUPS = {
    "all": tuple(EVENTS),
    "vision": tuple(name for name, event in EVENTS.items() if event.ending == _ON and event.faults),
    "restarts": tuple(name for name, event in EVENTS.items() if event.restarted),
}
