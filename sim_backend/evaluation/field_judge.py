"""The field judge, which asks only whether harm was done. The run goes on after any harm but a fall."""

import math
from typing import Annotated

from visloco.runtime.jit import kernel
from visloco.runtime.record_types import Flags, Floats, Record, Records, blank
from visloco.runtime.records import Command, Mode, Verb
from visloco.runtime.robot.model import GRAVITY_MPS2, Robot
from visloco.runtime.waypoint import Velocity
from visloco.sim_backend.evaluation.judge import (
    CHATTER_S,
    FOOT,
    KNEE,
    LOADED_N,
    THIGH_JOINT,
    Ending,
    Harm,
    Judge,
    Progress,
    ending,
    is_up,
    leg_part,
    track_foot,
    track_trunk,
)
from visloco.sim_backend.evaluation.missteps import FootWatch, hangs, missteps
from visloco.sim_backend.evaluation.paths import true_pose
from visloco.sim_backend.evaluation.walk_watch import AFTER_PUSH_S, Sample, WalkWatch
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.ground import Terrain
from visloco.sim_backend.truth import Truth

HARMS = ("fell", "misstep", "hit", "stuck", "strayed")  # The worst comes first.
MAX_TILT_RAD, MAX_DROP_MPS = 1.0, 2.0
AFTER_FALL_S = 1.0
HIT_WEIGHT_SHARE, HIT_S = 0.2, 0.1
ROUNDING_S = 1e-6

# Each link of a leg, with the two points of the leg that it lies between.
LEG_LINKS = (("thigh", THIGH_JOINT, KNEE), ("calf", KNEE, FOOT), ("foot", FOOT, FOOT))
# Links are numbered: the four thighs, the four calves, the four feet, and then the trunk.
FIRST_CALF, FIRST_FOOT, TRUNK, LINKS = 4, 8, 12, 13
NO_LINK = -1


class FieldTally(Record):
    progress: Progress
    hit_n: float
    feet: Annotated[Records[FootWatch], 4]
    time_s: float
    hitting_s: Annotated[Floats, LINKS]  # How long each link has pressed with the force of a hit.
    last_hitting_s: Annotated[Floats, LINKS]
    pressing_link: int  # The link that last pressed on an obstacle, until `follow` clears it.
    stepped: bool  # A foot has touched down since `follow` cleared this.
    # These are the findings of the present tick.
    fallen: bool
    misstepped: Annotated[Flags, 4]
    hit_link: int


class FieldJudge(Judge):
    def __init__(self, course: Course, robot: Robot, speed_mps: float) -> None:
        self._tally = tally = blank(FieldTally)
        super().__init__(course, robot, tally.progress, speed_mps)
        tally.hit_n, tally.pressing_link = HIT_WEIGHT_SHARE * robot.mass_kg * GRAVITY_MPS2, NO_LINK
        tally.feet["ground_m"] = math.nan
        self._hip_radius_m = math.hypot(*robot.hip_body_m[0])
        self._harms: dict[str, Harm] = {}
        self._walk: WalkWatch | None = None
        self._walk_key: tuple[int, Velocity | None] | None = None
        self._time_s = 0.0

    def update(self, truth: Truth, terrain: Terrain, mode: int) -> str | None:
        self._time_s, harmed, end, landed = _judge(self._tally, truth, int(mode))
        if landed:
            self._note_touchdowns(truth)
        if harmed:
            self._note_findings(truth)
        if fall := self._harms.get("fell"):
            return "fell" if self._time_s >= fall.time_s + AFTER_FALL_S - ROUNDING_S else None
        return self.conclude(Ending(end).name.lower()) if end else None

    def follow(self, truth: Truth, command: Command, is_goto: bool, pushed_s: float) -> None:
        """Call at each policy step, with the command in force and the time at which the last push ended."""
        tally, time_s, pose = self._tally, float(truth.time_s), true_pose(truth)
        link, stepped = int(tally.pressing_link), bool(tally.stepped)
        tally.pressing_link, tally.stepped = NO_LINK, False
        if command.verb != Verb.WALK or time_s >= command.expires_s or "fell" in self._harms:
            self._walk_key = None
            return
        forward_mps, sideways_mps = command.velocity_heading_mps.tolist()
        turn_radps = float(command.yaw_rate_radps)
        velocity = None if is_goto else Velocity(forward_mps, sideways_mps, turn_radps)
        if self._walk is None or self._walk_key != (command.number, velocity):
            self._walk = WalkWatch(time_s, pose, velocity, self._hip_radius_m)
            self._walk_key = int(command.number), velocity
        if time_s < pushed_s + AFTER_PUSH_S:
            self._walk.excuse_until(pushed_s + AFTER_PUSH_S)
        if self._walk.is_stuck(Sample(pose, stepped, link != NO_LINK), turn_radps):
            self._note_link("stuck", link, truth)
        if self._walk.has_strayed(time_s, pose):
            self._note_link("strayed", TRUNK, truth)

    @property
    def harms(self) -> list[Harm]:
        """The first harm of each kind, with the worst kind first."""
        return [self._harms[outcome] for outcome in HARMS if outcome in self._harms]

    def conclude(self, outcome: str) -> str:
        for leg, foot in enumerate(self._tally.feet):
            if hangs(foot, self._time_s):
                self._note_misstep(leg)
        return self.harms[0].outcome if self._harms else outcome

    def _note_findings(self, truth: Truth) -> None:
        tally = self._tally
        if "fell" in self._harms:
            return  # What a tumbling robot strikes tells nothing of why it fell.
        if tally.fallen:
            self._note_link("fell", TRUNK, truth)
            self.conclude("fell")
        for leg in tally.misstepped.nonzero()[0].tolist():
            self._note_misstep(leg)
        if tally.hit_link != NO_LINK:
            self._note_link("hit", int(tally.hit_link), truth)

    def _note_misstep(self, leg: int) -> None:
        foot = self._tally.feet[leg]
        harm = Harm("misstep", leg_part(leg, "foot"), float(foot.lowest_s), tuple(foot.lowest_m.tolist()))
        self._harms.setdefault("misstep", harm)

    def _note_link(self, outcome: str, link: int, truth: Truth) -> None:
        part, position_m = "trunk", truth.position_m
        if link != TRUNK:
            kind, leg = divmod(link, 4)
            name, upper, lower = LEG_LINKS[kind]
            part, position_m = leg_part(leg, name), truth.leg_points_m[leg, [upper, lower]].mean(axis=0)
        self._harms.setdefault(outcome, Harm(outcome, part, float(truth.time_s), tuple(position_m.tolist())))


@kernel
def _has_fallen(truth: Truth, mode: int) -> bool:
    upright = truth.rotation[2, 2] >= math.cos(MAX_TILT_RAD)
    return bool(not upright or truth.velocity_mps[2] < -MAX_DROP_MPS or mode == Mode.FAULT)


@kernel
def _obstacle_force_n(truth: Truth, link: int) -> float:
    """A foot is meant to press on the ground, so only steep faces count for it."""
    if link == TRUNK:
        return truth.trunk_contact_n
    if link >= FIRST_FOOT:
        return float(truth.foot_obstacle_n[link - FIRST_FOOT])
    if link >= FIRST_CALF:
        return float(truth.calf_contact_n[link - FIRST_CALF])
    return float(truth.thigh_contact_n[link])


@kernel
def _watch_links(tally: FieldTally, truth: Truth, mode: int) -> None:
    """A rigid contact chatters, so a short break in the force does not start the count of a hit anew."""
    tally.hit_link, hardest_n = NO_LINK, LOADED_N
    elapsed_s, tally.time_s = truth.time_s - tally.time_s, truth.time_s
    for link in range(LINKS):
        force_n = _obstacle_force_n(truth, link)
        if force_n > hardest_n:
            tally.pressing_link, hardest_n = link, force_n
        can_hit = link == TRUNK or link < FIRST_CALF
        if can_hit and is_up(mode) and force_n > tally.hit_n:
            tally.hitting_s[link] += elapsed_s
            tally.last_hitting_s[link] = truth.time_s
            if tally.hitting_s[link] >= HIT_S - ROUNDING_S:
                tally.hit_link = link
        elif truth.time_s - tally.last_hitting_s[link] > CHATTER_S:
            tally.hitting_s[link] = 0.0


@kernel
def _judge(tally: FieldTally, truth: Truth, mode: int) -> tuple[float, bool, int, bool]:
    """Return the time, whether there is harm on this tick, the ending, and whether a foot has landed."""
    landed = False
    track_trunk(tally.progress, truth, mode)
    _watch_links(tally, truth, mode)
    tally.fallen = _has_fallen(truth, mode)
    harmed = tally.fallen or tally.hit_link != NO_LINK
    for leg in range(4):
        tally.misstepped[leg] = missteps(tally.feet[leg], truth, leg, mode)
        if tally.misstepped[leg]:
            harmed = True
        if track_foot(tally.progress, truth, leg, True):
            tally.stepped = landed = True
    return truth.time_s, harmed, ending(tally.progress, mode), landed
