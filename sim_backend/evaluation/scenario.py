"""Everything around the robot in one run: its commands, the course's events, and the judge.

`Episode` and the daemon's simulator both step a `Scenario` in the same way, so they play a course alike.
"""

import math

from visloco.runtime.daemon.pacer import policy_slot
from visloco.runtime.records import CONTROL_PERIOD_S, Command, Mode, State
from visloco.sim_backend.evaluation.field_judge import FieldJudge
from visloco.sim_backend.evaluation.judge import BENCHMARK_SPEED_MPS, Judge
from visloco.sim_backend.evaluation.paper_judge import PaperJudge
from visloco.sim_backend.evaluation.paths import add_progress, true_pose
from visloco.sim_backend.evaluation.player import PlayedCommand, Player
from visloco.sim_backend.injection.events import Events
from visloco.sim_backend.world import World

WAYPOINT_WITHIN_M = 0.5  # On a route of gotos, the trunk must truly come this near to each point.


class Scenario:
    """With no player, an operator gives the commands: there is no time limit, and events await a walk."""

    def __init__(self, world: World, seed: int, player: Player | None, speed_mps: float) -> None:
        self._world, self.player, course = world, player, world.course
        judge = FieldJudge if course.judge == "field" else PaperJudge
        self.judge: Judge = judge(course, world.robot, speed_mps if player else 0.0)
        self.events = Events(course.events, world, seed)
        self.ticks = 0
        self.policy_due = True  # The policy steps right after the coming tick.
        self._pose, self._posed_s = true_pose(world.truth), 0.0
        self._asked_ahead_m = 0.0  # Along the course, at no more than the benchmark's speed.

    def step(self, mode: int, state: State, command: Command) -> str | None:
        """Call after each control tick, before the world moves on. It returns an outcome that ends the run.

        `mode` is the state's, and `command` is the one that the controller was given.
        """
        world, player, time_s = self._world, self.player, self.ticks * CONTROL_PERIOD_S
        outcome = self.judge.update(world.truth, world.terrain, mode)
        if self.policy_due:
            self._follow_walk(command)
        if player and (self.policy_due or time_s >= min(player.due_s, player.end_s)):
            self._note_progress(player.current, mode, time_s)
            player.step(time_s, state)
            outcome = outcome or self._ending(player, mode, time_s)
        if self.events.began_s is None and (player.played if player else mode == Mode.WALKING):
            self.events.begin(time_s)
        if time_s >= self.events.due_s:
            self.events.step(time_s)
        self.ticks += 1
        self.policy_due = policy_slot(self.ticks) != policy_slot(self.ticks - 1)
        return "timeout" if outcome == "finished" and self._was_too_slow() else outcome

    def _follow_walk(self, command: Command) -> None:
        if isinstance(self.judge, FieldJudge):
            played = self.player.current if self.player else None
            is_goto = played is not None and played.goal_m is not None
            self.judge.follow(self._world.truth, command, is_goto, self.events.pushed_s)

    def _note_progress(self, played: PlayedCommand | None, mode: int, time_s: float) -> None:
        pose, elapsed_s = true_pose(self._world.truth), time_s - self._posed_s
        if played is not None:
            add_progress(played, self._pose, pose, elapsed_s)
        if played is not None and played.velocity is not None and mode == Mode.WALKING:
            forward_mps, sideways_mps, _ = played.velocity
            ahead_mps = forward_mps * math.cos(pose.yaw_rad) - sideways_mps * math.sin(pose.yaw_rad)
            self._asked_ahead_m += min(ahead_mps, BENCHMARK_SPEED_MPS) * elapsed_s
        self._pose, self._posed_s = pose, time_s

    def _was_too_slow(self) -> bool:
        """Under commands the time limit ends no run, and counts only walking that leads to the finish."""
        limit_m = self.judge.time_limit_s(BENCHMARK_SPEED_MPS) * BENCHMARK_SPEED_MPS
        return bool(self._world.course.commands) and self._asked_ahead_m > limit_m

    def _ending(self, player: Player, mode: int, time_s: float) -> str | None:
        course = self._world.course
        if player.has_failed_to_start(time_s):
            return self.judge.conclude("timeout")
        if course.finish_at_last_goto and self._has_followed_route(player):
            return self.judge.conclude("finished")
        if time_s < player.end_s:
            return None
        if player.dismissed:
            return self.judge.conclude("halted")  # Commands that were never played cannot be called safe.
        if course.finish_at_last_goto:
            halted = any(played.refusal or played.halted_s is not None for played in player.played)
            return self.judge.conclude("halted" if halted else "timeout")
        if course.finish_x is None:
            return self.judge.conclude("safe")
        return self.judge.conclude("timeout" if mode == Mode.WALKING else "halted")

    def _has_followed_route(self, player: Player) -> bool:
        gotos = [played for played in player.played if played.goal_m is not None]
        if len(gotos) < sum(command.verb == "goto" for command in self._world.course.commands):
            return False
        return gotos[-1].arrived and all(goto.asked_m - goto.covered_m <= WAYPOINT_WITHIN_M for goto in gotos)
