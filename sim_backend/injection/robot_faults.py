"""Things that go wrong with a robot, for fault campaigns and the emulator. Each lasts from now on."""

from visloco.sim_backend.world import World

GREASED_SHARE = 0.05  # A greased foot keeps this share of its grip.


def lift(world: World, height_m: float = 0.3, duration_s: float = 0.5) -> None:
    """Pick the robot up by its trunk. `world.release()` drops it."""
    x_m, y_m, z_m = world.truth.position_m.tolist()
    world.hold((x_m, y_m, z_m + height_m), world.truth.quaternion, duration_s)


def kill_motor(world: World, leg: int, joint: int) -> None:
    """The motor gives no torque, and reports none."""
    world.motors.strength[leg, joint] = 0.0


def heat_motor(world: World, leg: int, joint: int, temperature_c: float) -> None:
    """The motor cools from this temperature over minutes."""
    world.motors.temperature_c[leg, joint] = temperature_c


def flag_motor(world: World, leg: int, joint: int) -> None:
    """The motor reports a fault of its own, as a Go2's can."""
    world.sensors.motor_fault[leg, joint] = 1


def drain_battery(world: World, percent: float = 4.0) -> None:
    world.sensors.battery_percent = percent


def stick_foot_sensor(world: World, leg: int, force_n: float) -> None:
    world.sensor_errors.stuck_force_n[leg] = force_n


def block_leg(world: World, leg: int) -> None:
    """Pin the foot where it is, as if it were caught."""
    world.engine.pin_foot(leg)


def make_slippery(world: World, friction: float = 0.1) -> None:
    """All of the ground gets this friction, even ground that had its own."""
    world.engine.set_friction(friction)
    world.wake()


def grease_foot(world: World, leg: int) -> None:
    world.engine.scale_foot_friction(leg, GREASED_SHARE)
    world.wake()
