"""The topic table: every telemetry message and its rate.

Arrays are nested lists. Legs are FR, FL, RR, RL. `time_s` is on the robot's clock, which in a simulation
is simulated time; `monotonic_s` is the daemon's computer's `time.monotonic()`.
"""

from typing import Any, NamedTuple

Vector = list[float]
PerLeg = list[list[float]]

UNSEEN_MM = -32768


class Status(NamedTuple):
    mode: str  # It is "starting" until the first tick.
    faults: list[str]
    explanations: list[str]  # For each fault, what is wrong and what to do.
    processes: dict[str, int | None]  # Process ids. One that waits to be restarted has None.
    problems: dict[str, str]  # By process.
    restarts: dict[str, int]
    stages: dict[str, dict[str, Any]]  # As in the run report, but over the last two seconds.
    next: str  # What to do next, or what blocks it.
    holder: str | None  # The client that is walking the robot.
    realtime: bool  # Whether control has real-time priority.
    backend: str
    backend_status: dict[str, Any]
    policy: dict[str, Any]  # Its path, sha256 and gaits.
    release: str
    run: str  # It differs with each start of the daemon.
    uptime_s: float
    robot: str = "laikago"  # The robot's name. A daemon that sends none drives a Laikago.
    # A sentence for each of `speed`, `gait` and `height` that the guard has changed.
    guard: dict[str, str] = {}  # noqa: RUF012
    stepped: bool = False  # Whether this is a simulation whose time passes only when a client asks.
    delay_s: float = 0.0  # From a reading to its torque. It is 0 until the motors have first been driven.
    heading_jumps: int = 0  # How often the IMU's heading has jumped. The robot keeps its own.


class Robot(NamedTuple):
    name: str
    cameras: list[str]  # The mounted ones, in the order of every list that has an entry for each camera.
    description: dict[str, Any]  # The tables of its robot file.


class ModeAndFaults(NamedTuple):
    time_s: float
    tick: int
    mode: str
    faults: list[str]
    odometry_resets: int = 0  # As in `State`.


class Health(NamedTuple):
    """What the robot does not report is zero."""

    time_s: float
    tick: int
    motor_temperature_c: PerLeg
    motor_fault: list[list[int]]  # Each motor's own fault bits.
    battery_percent: float
    battery_v: float
    battery_a: float


class State(NamedTuple):
    time_s: float
    tick: int
    monotonic_s: float  # When the tick began.
    mode: str
    faults: list[str]
    position_odom_m: Vector
    rpy_rad: Vector
    velocity_odom_mps: Vector
    angular_velocity_body_radps: Vector
    joint_rad: PerLeg
    joint_radps: PerLeg
    foot_odom_m: PerLeg
    command_heading: Vector  # Forward speed, sideways speed and yaw rate, after ramping.
    odometry_lost: bool = False  # The robot is being lifted or moved, so its position means nothing.
    odometry_resets: int = 0  # When this rises, places that were noted in the odometry frame no longer hold.


class Contacts(NamedTuple):
    time_s: float
    tick: int
    contact: list[int]
    foot_force_n: Vector
    gait: str
    leg_state: list[str]
    phase: Vector


class Torques(NamedTuple):
    time_s: float
    tick: int
    brake: bool
    torque_nm: PerLeg
    joint_torque_nm: PerLeg  # The motors' own estimate.
    motor_temperature_c: PerLeg


class Forces(NamedTuple):
    time_s: float
    tick: int
    ground_force_odom_n: PerLeg
    solver_failures: int


class Timing(NamedTuple):
    time_s: float
    tick: int
    monotonic_s: float
    late_s: float
    step_s: float
    action_number: int  # The `Footholds.number` in use.


class Imu(NamedTuple):
    time_s: float
    tick: int
    quaternion: Vector  # w, x, y, z. Its heading is the IMU's own, and not the odometry's.
    gyro_body_radps: Vector
    accel_body_mps2: Vector  # It is +9.81 on z at rest.


class Footholds(NamedTuple):
    time_s: float
    number: int
    step_number: list[int]
    foothold_odom_m: PerLeg
    foothold_seen: list[int]
    height_m: float
    image_time_s: Vector  # This and the next have an entry for each mounted camera.
    image_valid_share: Vector
    monotonic_s: float  # When the step began.
    step_s: float


class Depth(NamedTuple):
    time_s: float
    number: int
    camera: str
    depth_m: list[list[float]]  # It has 24 rows of 32.
    valid: list[list[int]]  # It is 0 where the depth is inpainted.
    step_s: float


class Scores(NamedTuple):
    """Each leg's patch of candidate footholds. Rows run forward and columns to the left."""

    time_s: float
    tick: int
    number: int  # The number of the action that came of these scores.
    centre_odom_m: PerLeg  # The centre of each patch, on the ground.
    yaw_rad: float  # The heading of the patches.
    cell_m: float
    score: list[list[list[int]]]  # Log odds, from 0 for the leg's best cell down to -15.
    height_mm: list[list[list[int]]]  # Above the centre, as the policy saw it, or UNSEEN_MM.


class Ground(NamedTuple):
    """The remembered points, as a grid around the robot. Rows run along x and columns along y."""

    time_s: float
    tick: int
    corner_odom_m: Vector  # The corner of the first cell.
    cell_m: float
    height_mm: list[list[int]]  # Above the corner, to the nearest 10, or UNSEEN_MM.


class Traversability(NamedTuple):
    """Where the guard would let the robot put its feet. Rows run along x and columns along y."""

    time_s: float
    tick: int
    corner_odom_m: Vector  # The corner of the first cell, at the mean height of the feet.
    cell_m: float
    cost: list[list[int]]  # It has 60 rows of 60. Each is a `Cost`.


class Truth(NamedTuple):
    """What only a simulator knows, in the course's frame. It is no topic: `Client.truth` returns it."""

    time_s: float
    tick: int
    position_m: Vector
    rpy_rad: Vector  # This yaw lies between -π and π.
    velocity_mps: Vector
    joint_rad: PerLeg
    foot_m: PerLeg  # The centre of each foot.
    foot_load_n: Vector
    harms: list[str]  # What the judge has found so far, such as `fell`.


class Topic(NamedTuple):
    message: Any  # One of the types above.
    source: str  # The stage whose every step it reports. A "slow" topic comes on a change and at `rate_hz`.
    rate_hz: int


TOPICS = {
    "status": Topic(Status, "slow", 5),
    "mode": Topic(ModeAndFaults, "slow", 5),
    "health": Topic(Health, "slow", 5),
    "robot": Topic(Robot, "slow", 5),
    "state": Topic(State, "control", 250),
    "contacts": Topic(Contacts, "control", 250),
    "torques": Topic(Torques, "control", 250),
    "forces": Topic(Forces, "control", 250),
    "timing": Topic(Timing, "control", 250),
    "imu": Topic(Imu, "control", 250),
    "footholds": Topic(Footholds, "policy", 20),
    "depth": Topic(Depth, "camera", 60),  # For two cameras: each sends 30 a second.
    "scores": Topic(Scores, "scores", 20),
    "ground": Topic(Ground, "ground", 4),
    "traversability": Topic(Traversability, "traversability", 4),
}
