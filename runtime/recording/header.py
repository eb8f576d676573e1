"""What a recording says of itself: the MCAP metadata record `visloco`."""

import json
import platform
from collections.abc import Mapping
from datetime import datetime, timezone
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, Field, Json

from visloco.runtime.config import DEFAULT_ROBOT, Settings
from visloco.runtime.faults import REFUSALS, fault_names
from visloco.runtime.plan import Plan
from visloco.runtime.recording.channels import TICK_NS
from visloco.runtime.records import GAIT_CHOICES, LegState, Mode, Verb
from visloco.runtime.toml_file import validate

KEY = "visloco"
FORMAT_VERSION = 2
POLICY_ATTACHMENT = "policy.onnx"
BITS = range(63)


class Names(BaseModel):
    """What the numbers in the records meant to the release that wrote them."""

    modes: dict[int, str] = {mode.value: mode.name.lower() for mode in Mode}
    verbs: dict[int, str] = {verb.value: verb.name.lower() for verb in Verb}
    gaits: dict[int, str] = dict(enumerate(GAIT_CHOICES))
    leg_states: dict[int, str] = {state.value: state.name.lower() for state in LegState}
    fault_bits: dict[int, str] = {bit: name for bit in BITS for name in fault_names(1 << bit)}
    fault_messages: dict[str, str] = {name: REFUSALS.get(1 << bit, "") for bit, name in fault_bits.items()}

    def mode(self, number: int) -> str:
        return self.modes.get(int(number), f"mode {number}")

    def faults(self, bits: int) -> list[str]:
        return [self.fault_bits.get(bit, f"fault {bit}") for bit in BITS if int(bits) >> bit & 1]


class Header(BaseModel):
    """MCAP metadata is text, so the tables are JSON."""

    format_version: int = FORMAT_VERSION
    release: str
    run: str  # It differs with each start of the daemon.
    start_ns: int = Field(ge=0, lt=1 << 62)  # The Unix time of tick 0. Tick n is n periods later.
    robot: str = DEFAULT_ROBOT  # Version 1 names no robot, since it knew only the Laikago.
    backend: str
    unattended: bool  # Such a run is simulated, and ends wherever the robot happens to be.
    options: Json[dict[str, Any]]  # The backend's own options.
    settings: Json[dict[str, Any]]  # They hold the robot's whole description.
    policy: str
    policy_sha256: str
    names: Json[Names]
    machine: str

    def as_metadata(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.model_dump(round_trip=True).items()}

    def load_settings(self) -> Settings:
        return validate(self.settings, Settings)

    def time_of(self, tick: int) -> datetime:
        return datetime.fromtimestamp((self.start_ns + tick * TICK_NS) / 1e9, timezone.utc)


def new_header(plan: Plan, status: Mapping[str, Any], start_ns: int) -> Header:
    """The header of a run. `status` is the daemon's own status message."""
    known = {name: status[name] for name in ("release", "run")} | {"start_ns": start_ns, "machine": machine()}
    known["robot"] = plan.settings.robot.name
    policy = {"policy": status["policy"]["path"], "policy_sha256": status["policy"]["sha256"]}
    tables = {
        "options": json.dumps(plan.options, default=str),
        "settings": plan.settings.model_dump_json(exclude_none=True),
        "names": Names().model_dump_json(),
    }
    return Header.model_validate(known | policy | tables | plan.model_dump(include={"backend", "unattended"}))


def machine() -> str:
    """The processor and the libraries, which can also change the last bit of a result."""
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "onnxruntime"))
    return f"{platform.machine()}, {libraries}"
