"""Footprints on the ground as the robot saw it, from above and from the side. Needs matplotlib."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import SubFigure
from matplotlib.transforms import Affine2D

from visloco.client.shapes import LEG_COLOURS, ground_points, turned
from visloco.client.summary import RunSummary
from visloco.runtime.record_types import Floats
from visloco.runtime.recording.missteps import Misstep
from visloco.runtime.records import LEGS

MARGIN_M = 0.9
RELIEF_M = 0.25  # The colours reach this far above and below the feet.
TRACK_M = 0.22  # The side view shows the ground this near to the trunk's path.
MAX_SPAN_M = 25.0  # Odometry that has jumped further is left out.
TRUNK_HEIGHT_M = 0.3  # Without footprints, the ground is taken to lie about this far below the trunk.
ASPECT = 4.4  # The view from above is this much longer than wide.
INK, FAULT = "#333333", "#cc0033"
GROUND_SHADES = LinearSegmentedColormap.from_list("ground", ["#4b5563", "#d9d2c3", "#b9d3a8", "#5f9160"])


def draw_footprints(
    figure: SubFigure, summary: RunSummary, foot_radius_m: float, misstep: Misstep | None
) -> None:
    """Everything is in the odometry frame, turned so that the walk runs to the right."""
    above, side = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    if summary.last is None or not summary.trail:
        return
    trunk_m = np.array([place_m for _, place_m in summary.trail])
    end_m = trunk_m[-1]
    trunk_m = trunk_m[np.linalg.norm(trunk_m - end_m, axis=1) < MAX_SPAN_M]
    turn_rad = _turn_rad(trunk_m)
    prints = [each for each in summary.footprints if each.tick >= summary.trail[0][0]]
    feet_m = _in_view(np.reshape([each.place_odom_m for each in prints], (-1, 3)), turn_rad)
    targets_m = _in_view(np.reshape([each.target_odom_m for each in prints], (-1, 3)), turn_rad)
    legs, path_m = np.array([each.leg for each in prints]), _in_view(trunk_m, turn_rad)
    levels_m = feet_m[:, 2] - foot_radius_m if prints else path_m[:, 2] - TRUNK_HEIGHT_M
    relief_m = levels_m.min() - RELIEF_M, levels_m.max() + RELIEF_M
    maps = [each for each in summary.maps if np.linalg.norm(each.corner_odom_m - end_m) < MAX_SPAN_M]
    if len(points_m := np.concatenate([np.zeros((0, 3)), *map(ground_points, maps)])):
        seen_m = _draw_ground(above, points_m, float(maps[0].cell_m), turn_rad, relief_m)
        order = np.argsort(path_m[:, 0])
        on_track = np.abs(seen_m[:, 1] - np.interp(seen_m[:, 0], *path_m[order, :2].T)) < TRACK_M
        side.plot(*seen_m[on_track][:, ::2].T, ".", color="#a8a296", markersize=1.5, rasterized=True)
    last_m = _in_view(summary.last["state"]["foot_odom_m"][0], turn_rad)
    for axes, axis in ((above, 1), (side, 2)):
        axes.scatter(
            last_m[:, 0], last_m[:, axis], 70, "none", edgecolors=LEG_COLOURS, label="at the end", zorder=3
        )
        axes.plot(path_m[:, 0], path_m[:, axis], color=INK, linewidth=0.8, label="trunk")
        axes.scatter(targets_m[:, 0], targets_m[:, axis], 26, INK, marker="+", linewidths=0.6, label="target")
        for leg, (name, colour) in enumerate(zip(LEGS, LEG_COLOURS, strict=True)):
            own_m = feet_m[legs == leg]
            axes.scatter(own_m[:, 0], own_m[:, axis], 16, colour, linewidths=0, label=name, zorder=3)
        if misstep:
            wrong_m = _in_view(misstep.sole_odom_m[None], turn_rad)
            axes.scatter(
                wrong_m[:, 0], wrong_m[:, axis], 110, FAULT, marker="x", label="went wrong", zorder=4
            )
        axes.spines[["top", "right"]].set_visible(False)
    low_m, high_m = path_m.min(axis=0) - MARGIN_M, path_m.max(axis=0) + MARGIN_M
    _frame(above, low_m, high_m)
    side.set(ylim=(relief_m[0], max(path_m[:, 2].max() + 0.1, relief_m[1])), xlabel="along the walk, m")
    side.set_ylabel("height, m")
    part = ", at the end of the walk" if len(summary.trail) == summary.trail.maxlen else ""
    above.set_title(
        f"Footprints on the ground as the robot saw it{part}; white is unseen", loc="left", size=10
    )
    above.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=8,
        columnspacing=1,
        handletextpad=0.2,
        frameon=False,
        borderaxespad=0,
    )


def _turn_rad(trunk_m: Floats) -> float:
    """The turn of the view. It is 0 for a walk nearly along x, so that the axes are the odometry's."""
    x_m, y_m, _ = trunk_m[-1] - trunk_m[0]
    heading_rad = math.atan2(y_m, x_m)
    return -heading_rad if math.hypot(x_m, y_m) > 1.0 and abs(heading_rad) > 0.1 else 0.0


def _in_view(points_m: Floats, turn_rad: float) -> Floats:
    return np.column_stack([turned(points_m, turn_rad), points_m[:, 2]])


def _frame(above: Axes, low_m: Floats, high_m: Floats) -> None:
    """Set the limits of the view from above, with one scale for both axes."""
    middle_m, (length_m, width_m, _) = (low_m + high_m) / 2, high_m - low_m
    half_m = max(length_m, ASPECT * (width_m - MARGIN_M)) / 2 * np.array([-1, 1])
    above.set(xlim=middle_m[0] + half_m, ylim=middle_m[1] + half_m / ASPECT, ylabel="to the left, m")


def _draw_ground(
    above: Axes, points_m: Floats, cell_m: float, turn_rad: float, relief_m: tuple[float, float]
) -> Floats:
    """Later points cover earlier ones. Returns those that stay, in the frame of the view."""
    corner_m = points_m[:, :2].min(axis=0) - cell_m / 2
    cells = ((points_m[:, :2] - corner_m) / cell_m).astype(int)
    heights_m = np.full(cells.max(axis=0) + 1, np.nan)
    heights_m[cells[:, 0], cells[:, 1]] = points_m[:, 2]
    far_m = corner_m + np.multiply(heights_m.shape, cell_m)
    image = above.imshow(
        heights_m.T,
        GROUND_SHADES,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        extent=(corner_m[0], far_m[0], corner_m[1], far_m[1]),
        clim=relief_m,
        transform=Affine2D().rotate(turn_rad) + above.transData,
    )
    above.figure.colorbar(image, ax=above, label="height, m", pad=0.01, aspect=14)
    seen = np.isfinite(heights_m)
    return _in_view(
        np.column_stack([(np.argwhere(seen) + 0.5) * cell_m + corner_m, heights_m[seen]]), turn_rad
    )
