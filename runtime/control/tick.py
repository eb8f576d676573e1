"""One control tick: sense, move, solve the MPC, and act."""

from visloco.runtime.control.acting import act
from visloco.runtime.control.horizon import set_reference, set_state
from visloco.runtime.control.memory import Memory
from visloco.runtime.control.motions import move
from visloco.runtime.control.mpc.active_set import solve
from visloco.runtime.control.prediction import predict
from visloco.runtime.control.schedule import plan_contacts
from visloco.runtime.control.sensing import sense
from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Records
from visloco.runtime.records import Action, Command, Sensors
from visloco.runtime.safety.modes import braked


@kernel
def tick(memories: Records[Memory], sensors: Sensors, action: Action, command: Command) -> bool:
    """Run the whole tick. If this returns False, the caller solves `memory.problem` and calls `act`."""
    memory = memories[0]  # Numba takes an array from Python far more quickly than a large record.
    sense(memory, sensors, action, command)
    memory.estimate.delay_s = memory.delay.delay_s
    move(memory, command)
    memory.state.brake = braked(memory.modes.mode)
    memory.state.action_number = memory.inputs.action.number
    predict(memory.prediction, memory.estimate, memory.inputs.sensors, memory.delay.delay_s, memory.body)
    solved = True
    if not (memory.state.brake or memory.motion.holding):
        _pose_problem(memory)
        solved = memory.use_active_set and solve(memory.problem, memory.workspace)
    if solved:
        act(memory, solved)
    return solved


@kernel
def _pose_problem(memory: Memory) -> None:
    problem, schedule, clock, steering = memory.problem, memory.schedule, memory.clock, memory.steering
    prediction, stepping, robot, tuning = (
        memory.prediction,
        memory.motion.stepping,
        memory.robot,
        memory.tuning,
    )
    estimate, sensors, body = prediction.for_mpc, prediction.sensors, prediction.body
    plan_contacts(schedule, clock, memory.footholds, steering, estimate, stepping, body)
    set_state(problem, memory.heading_from_body, estimate, sensors, body, robot)
    set_reference(problem, schedule, clock, steering, memory.posture, estimate, stepping, body, robot, tuning)
