"""An emulated Go2, its watchdog and the controller, joined by real DDS in one process, on a fast clock."""

from contextlib import closing

from visloco.hw_backend.emulator.cable import Cable
from visloco.hw_backend.emulator.emulator import Emulator
from visloco.hw_backend.emulator.go2 import Go2Board
from visloco.hw_backend.go2.dds import Participant
from visloco.hw_backend.go2.link import Go2Link
from visloco.hw_backend.go2.watchdog import Watchdog
from visloco.hw_backend.link.supervision import SEND_PERIOD_S
from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.faults import fault_names
from visloco.runtime.record_types import blank
from visloco.runtime.records import Action, Command, Mode, Sensors, State, Verb
from visloco.sim_backend.evaluation.robot_check import NeutralPilot
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.world import World

CLOCKED_MODULES = (
    "runtime.daemon.pacer",
    "hw_backend.link.supervision",
    *(f"hw_backend.go2.{name}" for name in ("states", "port", "link", "heartbeat", "watchdog")),
    *(f"hw_backend.go2.{name}" for name in ("services", "handover")),
    *(f"hw_backend.doctor.go2.{name}" for name in ("link_checks", "silence_checks")),
)
POLICY_TICKS = 12


class Bench:
    """It is the `time` module too. Sleeping runs the robot and the watchdog."""

    def __init__(self, stack, folder, built_in=False, suspended=False, cable=None, seed=0, **go2):
        self._stack, self.now_s, self._step_s = stack, 1000.0, 1000.0
        actual = Settings(robot="go2", go2={"interface": "lo", **go2})
        ground = make_course("flat", 0)
        self.world = stack.enter_context(World(ground, seed, actual, physics="mujoco", suspended=suspended))
        self.board = stack.enter_context(closing(Go2Board(actual.go2, cable or Cable(), seed, built_in)))
        emulator = Emulator(self.world, self.board, actual, seed, folder, suspended)
        self.emulator = stack.enter_context(closing(emulator))
        emulator._cameras = []
        self.settings = emulator.settings
        self.watchdog, self.meanwhile = None, lambda: None
        self.start_watchdog()

    def monotonic(self):
        return self.now_s

    def sleep(self, duration_s):
        end_s = self.now_s + duration_s
        while self._step_s + SEND_PERIOD_S <= end_s + 1e-7:
            if self.watchdog:
                self.watchdog.step(0.0)
            self.now_s = self._step_s = self._step_s + SEND_PERIOD_S
            self.emulator.step(self.now_s)
            self.meanwhile()
        self.now_s = max(self.now_s, end_s)

    def participant(self):
        return self._stack.enter_context(closing(Participant(self.settings.go2)))

    def start_watchdog(self):
        self.watchdog = self._stack.enter_context(closing(Watchdog(self.settings.go2, None)))
        self.watchdog.attach(self.participant())

    def control(self):
        control = Control(self)
        self._stack.callback(control.link.close)
        return control

    @property
    def damped(self):
        motors = self.board.command.fields.motors[:12]
        return not (motors["tau"].any() or motors["kp"].any() or motors["dq"].any()) and motors["kd"].all()

    @property
    def height_m(self):
        return self.world.truth.position_m[2]


class Control:
    """The control loop, with neutral footholds in place of a policy."""

    def __init__(self, bench):
        self._bench, robot = bench, bench.world.robot
        self.link = Go2Link(bench.settings.go2, robot)
        self._controller, self._pilot = Controller(bench.settings), NeutralPilot(robot)
        self.sensors, self.command, self.state = blank(Sensors), blank(Command), blank(State)
        self._action, self._ticks = blank(Action), 0

    def answer(self):
        self.link.read(self.sensors)
        self.state = self._controller.step(self.sensors, self._action, self.command)
        if self.state.brake:
            self.link.brake()
        else:
            self.link.drive(self.state)
        self._ticks += 1
        if self._ticks % POLICY_TICKS == 0:
            self._action = self._pilot.step([self.state], None)

    def wait(self, duration_s):
        end_s = self._bench.now_s + duration_s
        while self._bench.now_s < end_s:
            self.link.wait()
            self.answer()
        return self

    def order(self, verb, speed_mps=0.0):
        """Return the fault for which the command is refused, if it is."""
        self.command.number += 1
        self.command.verb, self.command.expires_s = verb, self._bench.now_s + 1000
        self.command.velocity_heading_mps[0] = speed_mps
        self.wait(0.001)
        if verb == Verb.RESET and not self.state.refusal:
            self.link.reset()
        return "".join(fault_names(int(self.state.refusal)))

    def reach(self, mode, within_s=10.0):
        deadline_s = self._bench.now_s + within_s
        while self.mode != mode:
            assert self._bench.now_s < deadline_s, (self.mode, self.faults)
            self.wait(0.02)
        return self

    def stand(self):
        assert not self.wait(1.0).order(Verb.STAND)
        return self.reach(Mode.STANDING)

    @property
    def mode(self):
        return Mode(self.state.mode)

    @property
    def faults(self):
        return fault_names(int(self.state.faults))
