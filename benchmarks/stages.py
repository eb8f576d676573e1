"""The control and policy stages in a hot loop, on the inputs that simulated runs gave them."""

from functools import partial

from figures import SEED, Figure, measure, spread
from mpc_peers import installed_peers
from mpc_problems import corpus_problems

from visloco.runtime.config import Settings
from visloco.runtime.control.controller import Controller
from visloco.runtime.control.mpc.condensed import condense
from visloco.runtime.policy.network import load_policy
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.records import CONTROL_PERIOD_S, GAITS, Mode, Verb
from visloco.sim_backend.evaluation.paper_judge import OUTCOMES
from visloco.sim_backend.evaluation.trial import Trial

RUN_TICKS = round(12 / CONTROL_PERIOD_S)
PUSH_N, PUSH_S, PUSH_EVERY_TICKS = 250.0, 0.1, round(1.4 / CONTROL_PERIOD_S)
REPEATS = 5


class Tap:
    """Stands in for a stage, and keeps a copy of all that it is given."""

    def __init__(self, stage):
        self._stage, self.inputs, self.answer = stage, [], None

    def step(self, *inputs):
        self.inputs.append([each.copy() for each in inputs])
        self.answer = self._stage.step(*inputs)
        return self.answer


def simulate(options, terrain, gait="trot", mode=Mode.WALKING, pushed=False):
    """Returns the two stages' taps, and for each tick whether the robot was in `mode`."""
    trial, in_mode = Trial(terrain, SEED, Settings(), options.policy, gait), []
    with trial.episode(ignore=OUTCOMES, walk=mode == Mode.WALKING) as episode:
        taps = episode.controller, episode.pilot = Tap(episode.controller), Tap(episode.pilot)
        for tick in range(RUN_TICKS):
            episode.tick()
            in_mode.append(episode.state.mode == mode)
            if pushed and episode.state.mode == Mode.STANDING and episode.state.faults:
                episode.send(Verb.WALK)  # A push off its line halts the robot.
            if pushed and in_mode[-1] and tick % PUSH_EVERY_TICKS == 0:
                episode.world.push((0.0, PUSH_N * (-1) ** (tick // PUSH_EVERY_TICKS), 0.0), PUSH_S)
    return *taps, in_mode


def again(new_stage, tap, timed):
    """Yields the steps of a new stage. Those that are not to be timed are taken here."""
    step = new_stage().step
    for inputs, is_timed in zip(tap.inputs, timed, strict=True):
        if is_timed:
            yield partial(step, *inputs)
        else:
            step(*inputs)


def control(options):
    runs = {
        **{f"{gait.capitalize()} on `flat`": simulate(options, "flat", gait) for gait in GAITS},
        **{f"Trot on `{terrain}`": simulate(options, terrain) for terrain in ("piles", "stairs")},
        "Standing": simulate(options, "flat", mode=Mode.STANDING),
        f"Trot, pushed by {PUSH_N * PUSH_S:g} N·s": simulate(options, "flat", pushed=True),
    }
    new_stage = partial(Controller, Settings())
    calls = {name: partial(again, new_stage, tap, in_mode) for name, (tap, _, in_mode) in runs.items()}
    peer = {}
    if options.corpus:
        programs = [condense(problem) for problem in corpus_problems(options.corpus)]
        peer["daqp"] = partial(map, installed_peers()["daqp"], programs)
    report, answers = measure(calls | peer, REPEATS)
    for name, (tap, _, _) in runs.items():
        assert answers[name][-1]["torque_nm"].tolist() == tap.answer["torque_nm"].tolist(), name
        yield spread(name, report[name], Figure("ticks", len(answers[name])))
    if peer:
        slowest_us, daqp_us = max(report[name]["p50"] for name in runs), report["daqp"]["p50"]
        beside = (Figure("DAQP", daqp_us, "µs"),)
        yield Figure(
            "The slowest of those over DAQP's p50 on the corpus",
            slowest_us / daqp_us,
            "",
            beside,
            at_most=0.7,
        )


def policy(options):
    new_stage = partial(PolicyStage, Settings(), load_policy(options.policy, Settings()))
    taps = {terrain: simulate(options, terrain)[1] for terrain in ("stones", "piles", "stairs")}
    calls = {name: partial(again, new_stage, tap, [True] * len(tap.inputs)) for name, tap in taps.items()}
    for terrain, times_us in measure(calls, REPEATS)[0].items():
        beside = (Figure("p50", times_us["p50"], "µs"),)
        yield Figure(
            f"Images and states to action on `{terrain}`, p99", times_us["p99"], "µs", beside, at_most=1000
        )
