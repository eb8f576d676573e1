"""The benchmark's courses, each drawn from a seed."""

from visloco.runtime.errors import check_name
from visloco.sim_backend.conditions import Stream, generator
from visloco.sim_backend.terrain.course import Course
from visloco.sim_backend.terrain.generators import building, field, paper, wild
from visloco.sim_backend.terrain.generators.path import Path

_BUILDERS = paper.BUILDERS | field.BUILDERS | building.BUILDERS | wild.BUILDERS
TERRAINS = tuple(_BUILDERS)
PAPER_TERRAINS = tuple(paper.BUILDERS)


def make_course(terrain: str, seed: int, length_scale: float = 1.0) -> Course:
    """The paper's terrains are scaled by the robot's `length_scale`, to two places. The others never are."""
    name = check_name("terrain", terrain, TERRAINS)
    scale = round(float(length_scale), 2) if name in PAPER_TERRAINS else 1.0
    return _BUILDERS[name](name, Path(generator(seed, Stream.COURSE), scale))
