"""A robot as MuJoCo's XML, without any ground."""

from collections.abc import Iterable

from visloco.runtime.robot.links import Mass, joint_origins_m, link_mass, trunk_mass
from visloco.runtime.robot.model import CALF, FOOT, GRAVITY_MPS2, HIP, THIGH, Robot
from visloco.sim_backend.physics.engine import PHYSICS_STEP_S
from visloco.sim_backend.physics.mujoco.softness import HARD
from visloco.sim_backend.physics.readout import LINKS_PER_LEG, TRUNK

FRICTION_HARDNESS = 300  # Friction is this much harder than the normal spring, so a foot barely creeps.
GANTRY, FIRST_PIN = 0, 1  # The numbers of the equality constraints. Each foot has a pin.


def robot_mjcf(robot: Robot) -> str:
    """Each shape is named by the number of its link. The robot does not collide with itself.

    A contact takes the larger friction of its two shapes, so the robot has none and the ground's counts.
    """
    spring, impedance = f"{HARD.time_constant_s} 1", f"{HARD.impedance} {HARD.impedance} 0.001"
    rigid = f'solref="{2 * PHYSICS_STEP_S} 1" solimp="0.9999 0.9999 0.001"'
    pins = "".join(f'<connect body1="calf{leg}" anchor="0 0 {-robot.calf_m}"/>' for leg in range(4))
    return f"""
<mujoco>
  <compiler angle="radian" balanceinertia="true"/>
  <option timestep="{PHYSICS_STEP_S}" gravity="0 0 {-GRAVITY_MPS2}" cone="elliptic"
          impratio="{FRICTION_HARDNESS}">
    <flag autoreset="disable" island="disable" sensor="disable" actuation="disable"/>
  </option>
  <default>
    <geom contype="1" conaffinity="0" friction="0 0 0" solref="{spring}" solimp="{impedance}"/>
    <joint solreflimit="{spring}" solimplimit="{impedance}"
           solreffriction="{2 * PHYSICS_STEP_S} 1" solimpfriction="0.999 0.999 0.001"/>
    <equality active="false" {rigid}/>
  </default>
  <worldbody>
    <body name="trunk">
      <freejoint/>
      {_inertial(trunk_mass(robot))}
      <geom name="{TRUNK}" type="box" size="{_text(robot.trunk_size_m / 2)}"
            pos="{_text(robot.trunk_centre_body_m)}"/>
      {"".join(_leg(robot, leg) for leg in range(4))}
    </body>
  </worldbody>
  <equality><weld body1="world" body2="trunk"/>{pins}</equality>
</mujoco>"""


def _leg(robot: Robot, leg: int) -> str:
    """The foot is part of the calf's body, which saves a body."""
    hip_m, thigh_m, knee_m, foot_m = joint_origins_m(robot, leg)
    foot = link_mass(robot, leg, FOOT)
    calf = link_mass(robot, leg, CALF).plus(foot._replace(centre_m=foot.centre_m + foot_m))
    first = LINKS_PER_LEG * leg
    # The calf ends at the top of the foot, so that a soft foot can sink without the calf striking the ground.
    shin_m = robot.calf_m - robot.foot_radius_m
    return f"""
<body pos="{_text(hip_m)}">
  {_hinge(robot, leg, HIP)}{_inertial(link_mass(robot, leg, HIP))}
  <body pos="{_text(thigh_m)}">
    {_hinge(robot, leg, THIGH)}{_inertial(link_mass(robot, leg, THIGH))}
    {_capsule(first + THIGH, robot.thigh_radius_m, robot.thigh_m)}
    <body name="calf{leg}" pos="{_text(knee_m)}">
      {_hinge(robot, leg, CALF)}{_inertial(calf)}
      {_capsule(first + CALF, robot.calf_radius_m, shin_m)}
      <geom name="{first + FOOT}" type="sphere" size="{robot.foot_radius_m}" pos="{_text(foot_m)}"/>
    </body>
  </body>
</body>"""


def _hinge(robot: Robot, leg: int, joint: int) -> str:
    return (
        f'<joint axis="{"1 0 0" if joint == HIP else "0 1 0"}"'
        f' range="{robot.joint_min_rad[leg, joint]} {robot.joint_max_rad[leg, joint]}"'
        f' armature="{robot.rotor_inertia_kgm2[joint]}" damping="{robot.joint_damping_nmsprad[joint]}"/>'
    )


def _inertial(mass: Mass) -> str:
    moments = mass.inertia_kgm2[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    return f'<inertial mass="{mass.kg}" pos="{_text(mass.centre_m)}" fullinertia="{_text(moments)}"/>'


def _capsule(link_number: int, radius_m: float, length_m: float) -> str:
    return f'<geom name="{link_number}" type="capsule" size="{radius_m}" fromto="0 0 0 0 0 {-length_m}"/>'


def _text(numbers: Iterable[float]) -> str:
    return " ".join(str(float(number)) for number in numbers)
