"""The fault table, and the reasons for which a command is refused."""

from enum import IntEnum


class Fault(IntEnum):
    ESTOP = 0
    LINK_GAP = 1
    BAD_STATE = 2
    TILT = 3
    SOLVER = 4
    POLICY_STALE = 5


class Refusal(IntEnum):
    NONE = 0
    FAULT_LATCHED = 1
    NOT_STANDING = 2
    NO_POLICY = 3


REFUSALS = {
    Refusal.NONE: "",
    Refusal.FAULT_LATCHED: "a fault is latched; see `visloco status`, then `visloco reset`",
    Refusal.NOT_STANDING: "the robot is not standing; `visloco stand` first",
    Refusal.NO_POLICY: "the policy has given no fresh action",
}


def fault_names(bits: int) -> list[str]:
    return [fault.name.lower() for fault in Fault if bits >> fault & 1]
