"""What happens on a course: the operator's commands, and the events that befall the robot."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import model_validator

from visloco.runtime.daemon.requests import Duration, Sideways, Speed, Turn
from visloco.runtime.records import GAIT_CHOICES
from visloco.runtime.toml_schema import Section, quantity

if TYPE_CHECKING:
    GaitChoice = str
else:
    GaitChoice = Literal[GAIT_CHOICES]

Place = Annotated[float, quantity(-10_000, 10_000, "m")]

KEYS_OF_VERB = {"walk": ("speed", "sideways", "turn", "gait"), "goto": ("x", "y")}

# The range and the unit of each event's size.
EVENT_SIZES = {
    "push": (-1000.0, 1000.0, "N·s"),
    "yaw-jump": (-6.3, 6.3, "rad"),
    "old-stamps": (-10.0, 10.0, "s"),
    "ghost-depth": (0.0, 1.0, "of the image"),
    "intruder": (-100.0, 100.0, "m"),
    "joint-offset": (-6.3, 6.3, "rad"),
}


class Command(Section):
    verb: Literal["walk", "stop", "sit", "stand", "goto"]
    seconds: Duration
    speed: Speed | None = None  # None leaves the speed, or the gait, to the settings.
    sideways: Sideways = 0.0
    turn: Turn = 0.0
    gait: GaitChoice | None = None
    x: Place = 0.0  # In the course frame.
    y: Place = 0.0

    @model_validator(mode="after")
    def _keys_suit_verb(self) -> "Command":
        for verb, keys in KEYS_OF_VERB.items():
            for key in keys:
                if verb != self.verb and key in self.model_fields_set:
                    raise ValueError(f"{key} is for {verb}, not for {self.verb}")
        if self.verb == "goto" and not self.model_fields_set >= {"x", "y"}:
            raise ValueError("goto needs x and y")
        return self


class Event(Section):
    kind: Literal["push", "yaw-jump", "old-stamps", "ghost-depth", "intruder", "joint-offset"]
    at: Annotated[float, quantity(0, 86_400, "s")]  # After the first command.
    size: float
    seconds: Duration | None = None  # None means that it lasts.

    @model_validator(mode="after")
    def _size_suits_kind(self) -> "Event":
        low, high, unit = EVENT_SIZES[self.kind]
        if not low <= self.size <= high:
            span = f"{low:g} to {high:g} {unit}"
            raise ValueError(f"size = {self.size:g} is out of range: for {self.kind} it must be from {span}")
        return self
