"""Drawings and films, on a course that has one of everything."""

import numpy as np
import pytest

from visloco.runtime.config.load import load_settings
from visloco.runtime.vectors import Vec
from visloco.sim_backend.evaluation.episode import Episode
from visloco.sim_backend.evaluation.robot_check import NeutralPilot
from visloco.sim_backend.evaluation.trial import play
from visloco.sim_backend.render import canvas, scene
from visloco.sim_backend.render.film import Film
from visloco.sim_backend.render.overhead import hangs_overhead
from visloco.sim_backend.terrain.boxes import corners_m, make_boxes
from visloco.sim_backend.terrain.course_file import load_course
from visloco.sim_backend.terrain.generators import make_course
from visloco.sim_backend.terrain.ground import cast_ray, make_terrain

GROUND = "version = 2\n[[box]]\ncenter = [0, 0, -0.5]\nsize = [1.6, 3, 1]\n"
ROOF = "[[box]]\ncenter = [0, -0.4, 0.7]\nsize = [1.5, 2.2, 0.05]\n"
FIELD = '[[heightfield]]\nfile = "bumps.npy"\ncorner = [0.8, -1, 0]\ncell = 0.05\n'
TURN = '[[command]]\nverb = "walk"\nseconds = 1.5\nspeed = 0\nturn = 0.6\n'
BACK = '[[command]]\nverb = "walk"\nseconds = 6\nspeed = -0.3\n'


def episode_on(text, folder, settings, **options):
    np.save(folder / "bumps.npy", 0.1 * np.random.default_rng(0).uniform(size=(20, 40)))
    (folder / "yard.toml").write_text(text)
    return Episode(
        load_course(folder / "yard.toml"), 0, settings, NeutralPilot(settings.robot.record()), **options
    )


def test_the_painter_agrees_with_the_ray_caster():
    rng, size, width_m = np.random.default_rng(0), (60, 40), 3.0
    boxes = make_boxes(
        (rng.uniform(-0.7, 0.7, 3), rng.uniform(0.2, 0.8, 3), *rng.uniform(-1, 1, 3)) for _ in range(6)
    )
    painted = canvas.Canvas(size, width_m, np.zeros(3), (0, 0, 0))
    painted.boxes(corners_m(boxes), (255, 255, 255))
    right, down, nearer = canvas._VIEW
    pixel_m, terrain = width_m / 120, make_terrain(boxes)
    rays_m = [
        [
            cast_ray(
                terrain, Vec(*((x - 60) * right + (y - 40) * down) * pixel_m + 5 * nearer), Vec(*-nearer), 9.0
            )
            for x in range(120)
        ]
        for y in range(80)
    ]
    assert 0.1 < np.isfinite(rays_m).mean() < 0.9
    np.testing.assert_allclose(5 - painted._nearness * pixel_m, rays_m, atol=1e-4)


def test_a_bar_hangs_overhead_but_a_ramp_a_board_and_floating_stairs_do_not():
    ground, bar = ((0, 0, -0.5), (9, 9, 1)), ((1, 0, 0.4), (0.1, 2, 0.1))
    ramp, board = ((3, 0, 0.3), (2, 1, 0.05), 0, -0.3), ((2, 0, 0.05), (0.1, 1, 0.1))
    boxes = make_boxes([((0, 0, -3), (99, 99, 1)), ground, bar, ramp, board])
    assert hangs_overhead(boxes[1:], make_terrain(boxes)).tolist() == [False, True, False, False]
    stairs = make_course("stairs", 0)
    assert not hangs_overhead(stairs.boxes[1:], stairs.terrain).any()


def test_a_film_shows_the_roof_the_robot_under_it_and_every_camera(tmp_path):
    mounts = "".join(
        f"[camera.{name}]\nposition_m = [0, 0, 0.2]\npitch_deg = 50\nyaw_deg = {yaw}\n"
        for name, yaw in (("rear", 180), ("left", 90), ("right", -90))
    )
    (tmp_path / "settings.toml").write_text(mounts)
    settings = load_settings(tmp_path / "settings.toml", "go2")
    frames = []
    for text in (GROUND + TURN, GROUND + ROOF + FIELD + TURN):
        with episode_on(text, tmp_path, settings) as episode:
            frames.append(next(Film(episode, list(settings.camera.mounted()), 320, 25).frames()).astype(int))
    bare, roofed = frames
    trunk = np.abs(bare - np.multiply(scene.TRUNK, 0.9)).max(axis=2) < 14
    assert trunk.sum() > 200
    assert np.abs(roofed - bare)[trunk].mean() > 3
    assert roofed[trunk].mean() < 130
    assert np.abs(roofed - bare)[60:120, 260:].mean() > 5
    for camera in range(4):
        inset = bare[4:28, 4 + 36 * camera : 36 + 36 * camera]
        assert np.ptp(inset, axis=2).max() == 0 < np.ptp(inset)


def test_a_drawing_frames_a_walk_off_the_back_and_marks_the_harm(tmp_path):
    pytest.importorskip("matplotlib")
    from visloco.sim_backend.render.drawing import Snapshot, episode_figure

    with episode_on(
        GROUND + ROOF + FIELD + TURN + BACK, tmp_path, load_settings(None), vision=False
    ) as episode:
        result = play(episode, 0, 0.0)
        snapshot = Snapshot.of(episode.world)
    harm = result.harms[0]
    figure = episode_figure(result, snapshot)
    figure.savefig(tmp_path / "a.png", dpi=30)
    above, side, timeline = figure.axes
    assert harm.position_m[0] < -0.5
    for x_m, y_m, _ in (*result.trunk_m, harm.position_m):
        assert above.viewLim.contains(x_m, y_m)
    (label,) = (text for text in above.texts if text.get_text() == f"{harm.part}: {harm.outcome}")
    assert label.xy == pytest.approx(harm.position_m[:2])
    assert side.viewLim.contains(*side.texts[0].xy)
    assert {"1 walk", "2 walk"} <= {text.get_text().strip() for text in timeline.texts}
    forward, _, turn = (line.get_ydata() for line in timeline.lines[:3])
    began = round(20 * result.commands[1].began_s)
    assert (turn[began - 8], forward[began + 25]) == pytest.approx((0.6, -0.3), abs=0.08)
    assert "overhead" in above.get_legend_handles_labels()[1]
