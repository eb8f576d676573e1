"""`visloco video`: film a simulated run, with no display."""

import math
from pathlib import Path
from typing import Annotated

import typer

from visloco.cli.files import check_output
from visloco.cli.simulation_options import ConditionsOption, PhysicsOption, RobotOption
from visloco.runtime.errors import InputError, VislocoError, check_name
from visloco.runtime.extras import needs_extra
from visloco.runtime.records import GAIT_CHOICES
from visloco.sim_backend.evaluation.episode import BENCHMARK_SPEED_MPS
from visloco.sim_backend.evaluation.trial import Trial
from visloco.sim_backend.render.film import Film, write_gif, write_mp4
from visloco.sim_backend.simulation import choose_simulation
from visloco.sim_backend.terrain.course_file import load_course

GIF_FPS, MP4_FPS = 12.5, 25.0


def video(
    out: Annotated[Path, typer.Argument(help="A .gif or .mp4 file.")],
    terrain: Annotated[
        str | None, typer.Option(help="A terrain of `visloco eval`.", show_default="stones")
    ] = None,
    course: Annotated[Path | None, typer.Option(help="A course file, in place of --terrain.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**63, help="The same episode as in `visloco eval`.")] = 0,
    config: Annotated[Path | None, typer.Option(help="Settings, as TOML.")] = None,
    policy: Annotated[str, typer.Option(help="A shipped policy's name, or an ONNX file.")] = "stock",
    gait: Annotated[str, typer.Option(help=", ".join(GAIT_CHOICES))] = "trot",
    speed: Annotated[float, typer.Option(help="Forward, m/s.")] = BENCHMARK_SPEED_MPS,
    robot: RobotOption = None,
    physics: PhysicsOption = None,
    conditions: ConditionsOption = None,
    duration: Annotated[float, typer.Option(min=0, help="Seconds, at most.", show_default=False)] = math.inf,
    width: Annotated[int, typer.Option(min=160, max=1920, help="Pixels.")] = 640,
) -> None:
    """Film a simulated run: the robot, its depth images, the ground that it remembers and its footholds."""
    check_output(out, (".gif", ".mp4"))
    if terrain and course:
        raise InputError("give --terrain or --course, not both")
    if not 0.05 <= speed <= 1.0:
        raise InputError("--speed must be from 0.05 to 1 m/s")
    settings, simulation = choose_simulation(config, robot, physics, conditions)
    ground = load_course(course, seed) if course else terrain or "stones"
    trial = Trial(ground, seed, settings, policy, check_name("gait", gait, GAIT_CHOICES), speed, simulation)
    is_gif = out.suffix.lower() == ".gif"
    with trial.episode() as episode, needs_extra("view"):
        film = Film(episode, list(settings.camera.mounted()), width, GIF_FPS if is_gif else MP4_FPS, duration)
        try:
            if is_gif:
                write_gif(out, film.frames(), film.fps)
            else:
                write_mp4(out, film.frames(), film.size, film.fps)
        except OSError as error:
            raise VislocoError(f"{out}: {error.strerror}") from None
        print(f"{film.outcome or 'stopped'} at {episode.judge.distance_m:.2f} m; wrote {out}")
