"""The share of sits, and of half turns on the spot, that are carried out at random places on rough ground.

The robot walks onto the ground, makes the manoeuvre, and walks on. The field judge looks for harm throughout.
"""

import argparse
import math
from collections import Counter
from dataclasses import replace

import numpy as np
from episode_options import add_episode_options, choose_episodes

from visloco.runtime.records import Mode
from visloco.sim_backend.evaluation.trial import Trial
from visloco.sim_backend.terrain.script import Command

TERRAINS = ("stones", "stairs", "stairs-down", "uneven", "piles")
APPROACH_S = (4.0, 9.0)  # At the benchmark's speed, this ends with all four feet among the obstacles.
TURN_RADPS = 0.5
LEAST_TURN_RAD = 0.85 * math.pi
WALK_ON = Command(verb="walk", seconds=2.0)
LEAST_WALK_ON_M = 0.3
SCRIPTS = {
    "sit": (Command(verb="sit", seconds=9.0), Command(verb="stand", seconds=4.5), WALK_ON),
    "turn": (Command(verb="walk", speed=0.0, turn=TURN_RADPS, seconds=15.0),),
}


def place(trial: Trial, manoeuvre: str) -> Trial:
    """The trial's terrain, with the commands for one manoeuvre at a place that its seed draws."""
    random = np.random.default_rng(trial.seed)
    approach, way = Command(verb="walk", seconds=random.uniform(*APPROACH_S)), random.choice([-1.0, 1.0])
    script = [command.model_copy(update={"turn": way * command.turn}) for command in SCRIPTS[manoeuvre]]
    course = replace(trial.course(), commands=(approach, *script), finish_x=None, judge="field")
    return replace(trial, ground=course)


def attempt(trial: Trial, manoeuvre: str) -> str:
    """Returns `done`, the harm, or why the manoeuvre was not carried out."""
    with place(trial, manoeuvre).episode() as episode:
        played, lay = episode.player.played, False
        while episode.advance() is None:
            lay |= len(played) > 1 and episode.state.mode == Mode.PASSIVE
            if manoeuvre == "turn" and len(played) > 1 and abs(played[1].turned_rad) >= math.pi:
                episode.command.expires_s = episode.time_s
                episode.player.dismiss(episode.time_s)
        if harms := episode.judge.harms:
            first = min(harms, key=lambda harm: harm.time_s)
            early = len(played) < 2 or first.time_s < played[1].began_s
            return "harmed on the way" if early else harms[0].outcome
    if manoeuvre == "turn":
        return "done" if abs(played[1].turned_rad) >= LEAST_TURN_RAD else "halted"
    if not lay:
        return "refused"
    if played[2].refusal or played[3].refusal:
        return "stayed down"
    return "done" if played[3].covered_m >= LEAST_WALK_ON_M else "did not walk on"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manoeuvre", choices=SCRIPTS, action="append", help="it may be repeated")
    parser.add_argument("--terrain", action="append", help=f"in place of {', '.join(TERRAINS)}")
    add_episode_options(parser, episodes=40)
    options = parser.parse_args()
    settings, simulation, seeds = choose_episodes(options)
    print("| Manoeuvre | Terrain | Carried out with no harm | The rest |\n|---|---|---|---|")
    for manoeuvre in options.manoeuvre or SCRIPTS:
        for terrain in options.terrain or TERRAINS:
            trials = (Trial(terrain, seed, settings, simulation=simulation) for seed in seeds)
            endings = Counter(attempt(trial, manoeuvre) for trial in trials)
            done = endings.pop("done", 0)
            rest = ", ".join(f"{count} {ending}" for ending, count in endings.most_common())
            print(f"| {manoeuvre} | `{terrain}` | {done}/{len(seeds)} | {rest} |", flush=True)


if __name__ == "__main__":
    main()
