"""The fault table: how each fault is detected, what the robot does about it, and what clears it."""

from enum import Enum, IntEnum
from typing import NamedTuple

from visloco.runtime.records import CAMERA_NAMES, LEGS

# Walking tolerates this much delay from a reading to its torque, and this much error in a joint's zero.
MAX_DELAY_S, MAX_ZERO_ERROR_RAD = 0.026, 0.07


class Fault(IntEnum):
    """Bits of `State.faults`, which recordings store. `fault_bit` gives that of one leg or camera."""

    ESTOP = 1 << 0
    LINK_GAP = 1 << 1
    STATE_STALE = 1 << 2
    STATE_IMPLAUSIBLE = 1 << 3
    TILT = 1 << 4
    SOLVER = 1 << 5
    MOTORS_IGNORE_COMMANDS = 1 << 6
    MOTOR_DROPOUT = 1 << 7
    HOT_MOTOR = 1 << 11
    POWER = 1 << 15
    LATE_TICKS = 1 << 16
    LIFTED = 1 << 17
    BLOCKED_LEG = 1 << 18
    SLIP = 1 << 22
    FOOT_SENSOR = 1 << 26
    POLICY_STALE = 1 << 30
    POLICY_OUTPUT = 1 << 31
    CAMERA_STALE = 1 << 32
    LENS_COVERED = 1 << 34
    UNSEEN_GROUND = 1 << 36
    DROP = 1 << 37
    WALL = 1 << 38
    BAD_COMMAND = 1 << 39
    NOT_STILL = 1 << 40
    NOT_STANDING = 1 << 41
    STILL_SITTING = 1 << 42
    LATCHED = 1 << 43
    COLLAPSED = 1 << 44
    NO_FOOTING = 1 << 45
    TOO_STEEP = 1 << 53
    BLOCKED = 1 << 54
    PUSHED = 1 << 55
    SLOW_LINK = 1 << 56
    JOINT_ZERO = 1 << 57
    NO_RESTING_PLACE = 1 << 58
    UNSTEADY_RISE = 1 << 59
    LOW_BATTERY = 1 << 60
    OTHER_CONTROLLER = 1 << 61
    WATCHDOG = 1 << 62


class Response(Enum):
    BRAKE = "brake"
    SIT = "halt and sit"
    HOLD = "hold the pose"
    HALT = "halt and stand"
    REFUSE = "refuse"


class Clears(Enum):
    RESET = "`reset`"
    COMMAND = "the next `walk`, `stand` or `reset`"
    ITSELF = "itself"


class Row(NamedTuple):
    response: Response
    clears: Clears
    detection: str
    message: str  # for the operator; {} is the leg or the camera
    parts: tuple[str, ...] = ("",)


_BRAKE, _SIT = (Response.BRAKE, Clears.RESET), (Response.SIT, Clears.COMMAND)
_HALT, _PAUSE = (Response.HALT, Clears.COMMAND), (Response.HALT, Clears.ITSELF)
_REFUSE = Response.REFUSE, Clears.ITSELF

TABLE = {
    Fault.ESTOP: Row(
        *_BRAKE,
        "The `estop` command, or the remote's button",
        "emergency stop; release the remote's button if it is down",
    ),
    Fault.LINK_GAP: Row(
        *_BRAKE,
        "The link or a Go2's watchdog has braked, after a gap of 30 ms at most in either direction",
        "the link to the robot had a gap; check the cable and the computer's load",
    ),
    Fault.OTHER_CONTROLLER: Row(
        *_BRAKE,
        "A Go2's built-in controller runs, or another program sends motor commands",
        "another controller commands the motors; stop that program, or run `visloco take-over`",
    ),
    Fault.STATE_STALE: Row(
        *_BRAKE,
        "No new reading for 8 ticks",
        "the robot sends no new state; check its power and the cable",
    ),
    Fault.STATE_IMPLAUSIBLE: Row(
        *_BRAKE,
        "For 8 ticks, only readings that are not finite or not possible; or an estimate that is not finite",
        "the robot's state is not plausible; run `visloco doctor`",
    ),
    Fault.TILT: Row(
        *_BRAKE,
        "Roll over 0.7 rad or pitch over 1.1 rad; 0.5 and 0.9 rad for `stand`",
        "the robot is not upright; set it on its feet",
    ),
    Fault.COLLAPSED: Row(
        *_BRAKE,
        "While standing or walking, the trunk is within 0.15 m of its feet's height for 0.5 s",
        "the robot has fallen onto its belly",
    ),
    Fault.SOLVER: Row(
        *_BRAKE,
        "For 10 ticks, neither solver gives finite torques",
        "the MPC keeps failing",
    ),
    Fault.MOTORS_IGNORE_COMMANDS: Row(
        *_BRAKE,
        "A motor drops out while those of at least two more legs are about to",
        "the joints ignore their commands; the robot is probably not in its low-level mode",
    ),
    Fault.MOTOR_DROPOUT: Row(
        *_BRAKE,
        "A motor reports a fault, or a torque 70% off for 20 ticks on which over 4 N·m is asked of it",
        "a motor of leg {} reports a fault, or does not give the torque asked of it",
        LEGS,
    ),
    Fault.HOT_MOTOR: Row(
        Response.SIT,
        Clears.ITSELF,
        "A motor reaches `safety.hot_motor_c`, until it has cooled by 5 °C",
        "a motor of leg {} is hot; let it cool",
        LEGS,
    ),
    Fault.LOW_BATTERY: Row(
        Response.SIT,
        Clears.ITSELF,
        "The charge falls to `safety.low_battery_percent`, until it is 5 points higher",
        "the battery is low; charge or change it",
    ),
    Fault.WATCHDOG: Row(
        Response.SIT,
        Clears.ITSELF,
        "A Go2's watchdog does not answer, or has damped the motors since the last `reset`",
        "the watchdog is not running, or has damped the motors and waits for `visloco reset`",
    ),
    Fault.POWER: Row(
        *_SIT,
        "The joints' power, averaged over 1 s, passes `safety.max_power_w`",
        "the motors drew too much power; walk more slowly or carry less",
    ),
    Fault.LATE_TICKS: Row(
        *_SIT,
        "By the readings' time stamps, the control rate over 1 s is under 200 Hz",
        "control ran under 200 Hz; free the computer of other work",
    ),
    Fault.SLOW_LINK: Row(
        *_SIT,
        "For 0.2 s the motors report each torque over 26 ms after the reading that it answers",
        "the link to the robot is too slow; use a direct Ethernet cable, with no switch or Wi-Fi",
    ),
    Fault.NO_FOOTING: Row(
        *_SIT,
        "While rising, a foot that should bear weight reads no contact for 0.3 s",
        "foot {} finds no ground to rise on; move the robot, or check that foot's sensor and threshold",
        LEGS,
    ),
    Fault.UNSTEADY_RISE: Row(
        *_SIT,
        "While rising, the trunk tips by 0.2 rad, a foot slides 9 cm, or the weight is not over the feet",
        "the robot cannot rise from here without toppling; lift it onto level ground",
    ),
    Fault.LIFTED: Row(
        Response.HOLD,
        Clears.ITSELF,
        "For 0.12 s feet and legs bear under 60 N while the trunk is held up; until the feet bear 100 N",
        "the robot is off the ground; set it down on its feet",
    ),
    Fault.BLOCKED: Row(
        *_HALT,
        "An outside force resists the walk: a knock, or 6% of the robot's weight that lasts",
        "something that the cameras have not seen is in the way; clear it, or go another way",
    ),
    Fault.PUSHED: Row(
        *_HALT,
        "The trunk is over 0.28 m to the side of the line that was asked for, or 0.36 m among piles",
        "the robot has been pushed or has drifted off its line; check the way ahead",
    ),
    Fault.JOINT_ZERO: Row(
        *_PAUSE,
        "A joint reads beyond its stop, or a leg's zeros are 0.07 rad off, by the rise or by a jump",
        "a joint's zero is wrong; sit, restart the robot in its start pose, and run `visloco doctor`",
    ),
    Fault.BLOCKED_LEG: Row(
        *_HALT,
        "For 0.1 s a swinging foot hardly moves, over 7 cm from its path",
        "leg {} is caught; free it",
        LEGS,
    ),
    Fault.SLIP: Row(
        *_HALT,
        "Over its last 2 s on the ground, a foot slides at 6.5 cm/s the way that it is pushed",
        "foot {} keeps slipping",
        LEGS,
    ),
    Fault.FOOT_SENSOR: Row(
        *_HALT,
        "A foot reads contact high in its swing, or none under load, for 0.2 s with no right reading between",
        "the sensor of foot {} is stuck, or its `control.contact_threshold_n` is wrong",
        LEGS,
    ),
    Fault.POLICY_STALE: Row(
        *_PAUSE,
        "The newest action is over 0.3 s old",
        "the policy has given no fresh action",
    ),
    Fault.POLICY_OUTPUT: Row(
        *_PAUSE,
        "A decision or an action is not finite, or an action is out of range",
        "the policy's output is not finite or out of range",
    ),
    Fault.CAMERA_STALE: Row(
        *_PAUSE,
        "A camera's newest image that differs from the one before is over 0.4 s old",
        "the {} camera gives no new images",
        CAMERA_NAMES,
    ),
    Fault.LENS_COVERED: Row(
        *_PAUSE,
        "While the robot is up, a camera has measured almost nothing for 0.4 s",
        "the {} camera sees nothing; uncover its lens",
        CAMERA_NAMES,
    ),
    Fault.UNSEEN_GROUND: Row(
        *_HALT,
        "Along the command, a foot would have to stand on ground that no camera has measured",
        "the next foothold is on ground that the cameras have not seen; turn to face it, or go another way",
    ),
    Fault.DROP: Row(
        *_HALT,
        "Along the command, the ground ends, and none follows that a foot could reach",
        "a cliff, a gap, a deep step or ground that gives no depth is in the way; square up or turn away",
    ),
    Fault.WALL: Row(
        *_HALT,
        "Along the command, something stands too high to step on or over, "
        "or in the way of the trunk or a knee",
        "a wall or a high step is in the way; turn or back away",
    ),
    Fault.TOO_STEEP: Row(
        *_HALT,
        "Along the command, the feet would stand too far above or below one another",
        "the ground is too steep that way; face straight up or down it, or back away",
    ),
    Fault.BAD_COMMAND: Row(
        *_HALT,
        "A walk's gait is unknown, or its velocity is not finite or beyond all reason",
        "the gait or the velocity of the walk is out of range",
    ),
    Fault.NOT_STILL: Row(
        *_REFUSE,
        "`stand`, within 0.15 s of a quick movement of the trunk or a joint",
        "the robot is moving; let it come to rest",
    ),
    Fault.NOT_STANDING: Row(
        *_REFUSE,
        "`walk`, when the robot is not on its feet",
        "the robot is not standing; `visloco stand` first",
    ),
    Fault.STILL_SITTING: Row(
        *_REFUSE,
        "`stand`, while the robot sits down",
        "the robot is sitting down; wait until it lies",
    ),
    Fault.NO_RESTING_PLACE: Row(
        *_REFUSE,
        "`sit`, where the ground moves, would not bear the belly firmly, or is in the way of the legs",
        "the robot could not lie safely here and get up again; walk it on a little, or to level ground",
    ),
    Fault.LATCHED: Row(
        *_REFUSE,
        "`stand`, `walk` or `sit` in the mode `fault`",
        "a fault is latched; see `visloco status`, then `visloco reset`",
    ),
}

# How far each camera's bit lies from the first camera's. Other faults have the bits in between.
CAMERA_SHIFTS = (0, 1, 17, 18)


def fault_bit(fault: Fault, part: int = 0) -> int:
    """The bit of a fault, for the leg or the camera of this index."""
    return fault << (CAMERA_SHIFTS[part] if TABLE[fault].parts == CAMERA_NAMES else part)


_BITS = {
    fault_bit(fault, index): (fault, row, part)
    for fault, row in TABLE.items()
    for index, part in enumerate(row.parts)
}

# A command is refused with the bit of the fault that stands in its way.
REFUSALS = {0: ""} | {bit: row.message.format(part) for bit, (_, row, part) in _BITS.items()}


def bits_with(*traits: Response | Clears) -> int:
    """All the faults that have one of these responses, or clear in one of these ways."""
    return sum(bit for bit, (_, row, _) in _BITS.items() if row.response in traits or row.clears in traits)


def fault_names(bits: int) -> list[str]:
    """Such as `tilt` and `slip:FR`."""
    return [
        f"{fault.name.lower()}:{part}".rstrip(":") for bit, (fault, _, part) in _BITS.items() if bits & bit
    ]


def explain(bits: int) -> list[str]:
    """For each fault, what is wrong and what to do."""
    return [REFUSALS[bit] for bit in _BITS if bits & bit]
