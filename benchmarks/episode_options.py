"""The options with which a benchmark chooses its robot, its simulation and its seeds."""

import argparse
from pathlib import Path

from figures import SEED

from visloco.runtime.config import Settings
from visloco.sim_backend.simulation import Simulation, choose_simulation


def add_episode_options(parser: argparse.ArgumentParser, episodes: int) -> None:
    parser.add_argument("--episodes", type=int, default=episodes)
    parser.add_argument("--first-seed", type=int, default=SEED)
    parser.add_argument("--config", type=Path)
    for name in ("--robot", "--physics", "--conditions"):
        parser.add_argument(name, help="as for `visloco eval`")


def choose_episodes(options: argparse.Namespace) -> tuple[Settings, Simulation, range]:
    """The settings, the simulation and the seeds."""
    chosen = choose_simulation(options.config, options.robot, options.physics, options.conditions)
    return *chosen, range(options.first_seed, options.first_seed + options.episodes)
