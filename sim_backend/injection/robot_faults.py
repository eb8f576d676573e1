"""Things that go wrong with a robot, for fault campaigns and the emulator. Each lasts from now on."""

from visloco.sim_backend.physics.bullet.library import pybullet
from visloco.sim_backend.physics.bullet.robots import FEET
from visloco.sim_backend.world import World


def lift(world: World, height_m: float = 0.3, duration_s: float = 0.5) -> None:
    """Pick the robot up by its trunk. `world.release()` drops it."""
    x, y, z, w = world.probe["attitude_xyzw"].tolist()
    x_m, y_m, z_m = world.truth["position_m"].tolist()
    world.hold((x_m, y_m, z_m + height_m), (w, x, y, z), duration_s)


def kill_motor(world: World, leg: int, joint: int) -> None:
    """The motor gives no torque, and reports none."""
    world.motors["strength"][leg, joint] = 0.0


def heat_motor(world: World, leg: int, joint: int, temperature_c: float) -> None:
    """The motor cools from here over minutes."""
    world.motors["temperature_c"][leg, joint] = temperature_c


def stick_foot_sensor(world: World, leg: int, force_n: float) -> None:
    world.probe["stuck_force_n"][leg] = force_n


def block_leg(world: World, leg: int) -> None:
    """Pin the foot where it is, as if it were caught."""
    foot_m, nowhere = world.truth["leg_points_m"][leg, 2], (0, 0, 0)
    pybullet.createConstraint(
        world.body.id, FEET[leg], -1, -1, pybullet.JOINT_POINT2POINT, nowhere, nowhere, foot_m,
        physicsClientId=world.client,
    )  # fmt: skip


def make_slippery(world: World, friction: float = 0.1) -> None:
    world.scenery.set_friction(friction)


def grease_foot(world: World, leg: int) -> None:
    pybullet.changeDynamics(world.body.id, FEET[leg], lateralFriction=0.05, physicsClientId=world.client)
