"""Draws batches of a run in Rerun. A live run and a recording look the same."""

from collections.abc import Sequence

import numpy as np
import rerun as rr
import rerun.blueprint as rrb

from visloco.client.shapes import LEG_COLOURS, ground_points, heading_velocity_mps, patch_points
from visloco.runtime.bus.rings import GroundMap, ScoreMap
from visloco.runtime.bus.topics import UNSEEN_MM
from visloco.runtime.record_types import Flags, Floats, Integers, Records
from visloco.runtime.recording.channels import Batch, StoredTick
from visloco.runtime.recording.events import Changes
from visloco.runtime.recording.header import Names
from visloco.runtime.records import CONTROL_PERIOD_S, JOINTS, LEGS, Action, Image, State
from visloco.runtime.robot.kinematics import leg_points
from visloco.runtime.robot.model import Robot
from visloco.runtime.vectors import Vec, set_rotation

TIMELINE = "run"
POSE_TICKS = 5  # The robot is drawn at 50 Hz. The curves have every tick.
CONTENDING_SCORE = -8  # Worse cells are left out, so that the ground shows.
PATCH_RELIEF_MM = 400  # A patch's colours span this much height.
FORCE_M_PER_N = 0.002
DEPTH_RANGE_M = (0.15, 1.5)
GROUND_RANGE_M = (-0.7, 0.0)  # The ground's colours span these heights from the trunk.
LEG_RGB = np.array([list(bytes.fromhex(colour[1:])) for colour in LEG_COLOURS], np.uint8)
# From the worst score to the best, and from low ground to high.
SCORE_RGB = np.array([[60, 20, 100], [190, 50, 110], [250, 150, 20], [255, 255, 170]])
GROUND_RGB = np.array([[25, 35, 60], [115, 145, 165], [215, 225, 220]])
CURVES = {
    "velocity": (("forward", "sideways", "forward asked", "sideways asked"), LEG_RGB[[0, 1, 2, 3]]),
    "foot_force": (LEGS, LEG_RGB),
    "torque": (JOINTS, LEG_RGB[:3]),
}


def _blueprint(cameras: Sequence[str]) -> rrb.Blueprint:
    world = rrb.Spatial3DView(
        origin="/odom/focus",  # It moves with the trunk, and does not turn.
        contents="/odom/**",
        name="The robot and its memory",
        line_grid=False,
        eye_controls=rrb.EyeControls3D(position=(-0.2, -1.25, 0.55), look_target=(0.1, 0, -0.25)),
    )
    depths = [rrb.Spatial2DView(origin=f"/depth/{name}", name=f"{name} depth") for name in cameras]
    legs = [
        rrb.Spatial2DView(origin=f"/scores/{name}", name=f"{name} scores")
        for name in ("FL", "FR", "RL", "RR")
    ]
    titles = {"velocity": "Velocity, m/s", "foot_force": "Foot force, N", "torque": "Largest torque, N·m"}
    curves = [rrb.TimeSeriesView(origin=f"/curves/{name}", name=title) for name, title in titles.items()]
    log = rrb.TextLogView(origin="/events", name="Modes and faults")
    side = rrb.Grid(*depths, *legs, grid_columns=2)
    return rrb.Blueprint(
        rrb.Vertical(
            rrb.Horizontal(world, side, column_shares=[5, 2]), rrb.Horizontal(*curves, log), row_shares=[3, 1]
        ),
        rrb.TimePanel(timeline=TIMELINE, state="collapsed"),
        rrb.BlueprintPanel(state="collapsed"),
        rrb.SelectionPanel(state="collapsed"),
    )


class Scene:
    def __init__(
        self, stream: rr.RecordingStream, names: Names, robot: Robot, cameras: Sequence[str]
    ) -> None:
        self._robot, self._cameras = robot, cameras
        self._stream, self._names, self._changes = stream, names, Changes()
        self._trunk_z_m = 0.0
        stream.send_blueprint(_blueprint(cameras))
        stream.log("odom", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        trunk = rr.Boxes3D(
            sizes=[robot.trunk_size_m], centers=[robot.trunk_centre_body_m], colors=[(200, 200, 205)]
        )
        stream.log("odom/robot/trunk", trunk, static=True)
        for name, (labels, colours) in CURVES.items():
            stream.log(f"curves/{name}", rr.SeriesLines(names=list(labels), colors=colours), static=True)

    def show(self, batch: Batch) -> None:
        if len(ticks := batch.ticks):
            self._trunk_z_m = float(ticks[-1].state.position_odom_m[2])
            self._show_curves(ticks)
            self._show_events(ticks)
        with np.errstate(all="ignore"):  # A fault may have left NaN.
            for tick in ticks[ticks["tick"] % POSE_TICKS == 0]:
                self._set_time(tick.tick)
                self._show_robot(tick.state)
            for step in batch.steps:
                self._set_time(step.tick)
                self._show_choice(step.action)
            for scores in batch.score_maps:
                self._set_time(scores.tick)
                self._show_scores(scores)
            for ground in batch.ground_maps:
                self._set_time(ground.tick)
                self._show_ground(ground)
            for camera in self._cameras:
                for stored in batch.images(camera):
                    self._set_time(stored.tick)
                    self._show_depth(camera, stored.image)

    def _set_time(self, tick: int) -> None:
        self._stream.set_time(TIMELINE, duration=float(tick) * CONTROL_PERIOD_S)

    def _show_curves(self, ticks: Records[StoredTick]) -> None:
        states = ticks["state"]
        values = {
            "velocity": np.hstack([heading_velocity_mps(states), states["command_heading"][:, :2]]),
            "foot_force": states["foot_force_n"].copy(),
            "torque": np.abs(states["torque_nm"]).max(axis=1),
        }
        times = [rr.TimeColumn(TIMELINE, duration=ticks["tick"] * CONTROL_PERIOD_S)]
        for name, columns in values.items():
            self._stream.send_columns(f"curves/{name}", times, rr.Scalars.columns(scalars=columns))

    def _show_events(self, ticks: Records[StoredTick]) -> None:
        for before, change in self._changes.find(ticks):
            if change is before or (change.mode, change.faults) != (before.mode, before.faults):
                text = ", ".join([self._names.mode(change.mode), *self._names.faults(change.faults)])
                self._set_time(change.tick)
                self._stream.log("events", rr.TextLog(text, level="WARN" if change.faults else "INFO"))

    def _show_robot(self, state: State) -> None:
        # Stored records are packed, and Rerun aborts on an array that is not aligned. A copy is aligned.
        log, position_m, feet_m = self._stream.log, state.position_odom_m.copy(), state.foot_odom_m.copy()
        rotation, joint_rad = np.empty((3, 3)), state.joint_rad.tolist()
        set_rotation(rotation, Vec(*state.rpy_rad.tolist()))
        legs_body_m = [
            [self._robot.hip_body_m[leg], *leg_points(self._robot, leg, Vec(*joint_rad[leg]))]
            for leg in range(4)
        ]
        log("odom/focus", rr.Transform3D(translation=position_m))
        log("odom/robot", rr.Transform3D(translation=position_m, mat3x3=rotation))
        log("odom/robot/legs", rr.LineStrips3D(np.array(legs_body_m), radii=0.012, colors=LEG_RGB))
        feet_rgb = np.where(state.contact[:, None], LEG_RGB, 90).astype(np.uint8)
        log("odom/feet", rr.Points3D(feet_m, radii=self._robot.foot_radius_m, colors=feet_rgb))
        forces_m = state.ground_force_odom_n * FORCE_M_PER_N
        log(
            "odom/forces",
            rr.Arrows3D(origins=feet_m, vectors=forces_m, colors=(0, 220, 140), radii=0.006),
        )

    def _show_choice(self, action: Action) -> None:
        """A foothold on unseen ground is red."""
        colours = np.where(action.foothold_seen[:, None], LEG_RGB, (255, 0, 0)).astype(np.uint8)
        drop_m = np.tile((0.0, 0.0, -0.1), (4, 1))
        tails_m = action.foothold_odom_m - drop_m - (0, 0, self._robot.foot_radius_m)
        self._stream.log(
            "odom/choices", rr.Arrows3D(origins=tails_m, vectors=drop_m, colors=colours, radii=0.012)
        )

    def _show_scores(self, scores: ScoreMap) -> None:
        """The 3D view shows the good cells. The 2D view shows the whole patch, dark where it is unseen."""
        colours = _shade(1 - scores.score / CONTENDING_SCORE, SCORE_RGB)
        good = scores.score > CONTENDING_SCORE
        cells = rr.Points3D(patch_points(scores)[good] + (0, 0, 0.01), colors=colours[good], radii=0.011)
        self._stream.log("odom/scores", cells if scores.score.any() else rr.Clear(recursive=False))
        ground = (
            _shade(scores.height_mm / PATCH_RELIEF_MM + 0.5, GROUND_RGB)
            * (scores.height_mm != UNSEEN_MM)[..., None]
        )
        pictures = np.where((good & scores.score.any())[..., None], colours, ground)
        for name, picture in zip(LEGS, pictures, strict=True):
            self._stream.log(f"scores/{name}", rr.Image(picture[::-1, ::-1]))  # Forward is up.

    def _show_ground(self, ground: GroundMap) -> None:
        points_m, (low_m, high_m) = ground_points(ground), GROUND_RANGE_M
        colours = _shade((points_m[:, 2] - self._trunk_z_m - low_m) / (high_m - low_m), GROUND_RGB)
        self._stream.log("odom/remembered", rr.Points3D(points_m, colors=colours, radii=0.007))

    def _show_depth(self, camera: str, image: Image) -> None:
        """Inpainted cells are shown as holes, since they never count as ground."""
        depth_m = image.depth_m * image.valid
        self._stream.log(f"depth/{camera}", rr.DepthImage(depth_m, meter=1.0, depth_range=DEPTH_RANGE_M))


def _shade(share: Floats, ramp: Integers) -> Flags:
    stops = np.linspace(0, 1, len(ramp))
    return np.stack([np.interp(share, stops, channel) for channel in ramp.T], axis=-1).astype(np.uint8)
