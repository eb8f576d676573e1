"""All that the control stage keeps between ticks, in one record that a recording can hold a snapshot of.

Only the top level of each part of a tick takes the whole of it, and hands each kernel the parts that it uses.
"""

from typing import Annotated

from visloco.runtime.control.delay import Delay
from visloco.runtime.control.estimate import Body, Estimate
from visloco.runtime.control.footholds import Footholds
from visloco.runtime.control.gait import GaitClock
from visloco.runtime.control.joint_zeros import JointZeros
from visloco.runtime.control.looking import Look
from visloco.runtime.control.motion import Motion
from visloco.runtime.control.mpc.active_set import Workspace
from visloco.runtime.control.mpc.problem import Problem
from visloco.runtime.control.outside_force import OutsideForce
from visloco.runtime.control.posture import Posture
from visloco.runtime.control.prediction import Prediction
from visloco.runtime.control.reflexes import Reflexes
from visloco.runtime.control.schedule import Schedule
from visloco.runtime.control.steering import Steering
from visloco.runtime.control.swing import SwingPath
from visloco.runtime.control.tuning import Tuning
from visloco.runtime.record_types import Floats, Record, Records
from visloco.runtime.records import State
from visloco.runtime.robot.model import Robot
from visloco.runtime.safety.inputs import Inputs
from visloco.runtime.safety.leg_monitors import LegMonitor
from visloco.runtime.safety.modes import Modes
from visloco.runtime.safety.monitors import Monitor


class Memory(Record):
    # These come from the settings, and no tick changes them.
    robot: Robot
    body: Body
    tuning: Tuning
    contact_threshold_n: Annotated[Floats, 4]
    use_active_set: bool

    # Sensing
    inputs: Inputs
    threshold_now_n: Annotated[Floats, 4]  # It differs from the setting for a foot that has a fault.
    estimate: Estimate
    last_finite_estimate: Estimate
    delay: Delay
    zeros: JointZeros
    outside: OutsideForce
    reflexes: Reflexes
    monitor: Monitor
    leg_monitor: LegMonitor
    modes: Modes

    # Moving
    motion: Motion
    clock: GaitClock
    look: Look
    steering: Steering
    posture: Posture
    footholds: Footholds

    # The MPC
    prediction: Prediction
    schedule: Schedule
    heading_from_body: Annotated[Floats, 3, 3]
    problem: Problem
    workspace: Workspace

    # Acting
    paths: Annotated[Records[SwingPath], 4]
    state: State
