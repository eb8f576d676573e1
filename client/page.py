"""The page that `visloco plot` draws. Needs matplotlib."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from visloco.client.footprints import FAULT, draw_footprints
from visloco.client.shapes import LEG_COLOURS
from visloco.client.summary import RunSummary
from visloco.runtime.record_types import Floats
from visloco.runtime.recording.lead_up import LeadUp, read_lead_up
from visloco.runtime.recording.reader import Recording
from visloco.runtime.records import CONTROL_PERIOD_S, JOINTS, LEGS

COLOURS = "#0072b2", "#d55e00", "#009e73"
LABEL_SHARE = 0.02  # A fault's label covers this much of the time axis.


def draw_page(recording: Recording, summary: RunSummary) -> Figure:
    robot = recording.load_robot().record()
    figure = Figure(figsize=(13, 15), layout="constrained")
    lead_up = _lead_up(recording, summary)
    misstep = lead_up.misstep if lead_up else None
    causes = _causes(lead_up) if lead_up else []
    figure.suptitle(
        "\n".join([_title(recording, summary), *causes]), size=11, x=0.01, ha="left", parse_math=False
    )
    halves = figure.add_gridspec(2, height_ratios=(5.2, 9.3))
    places, times = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    draw_footprints(places, summary, robot.foot_radius_m, misstep)
    rows = times.subplots(6, sharex=True, height_ratios=(3, 2, 2.4, 1.6, 3, 3))
    with np.errstate(all="ignore"):
        _draw_velocity(rows[0], rows[1], summary)
        _draw_attitude(rows[2], summary)
        _draw_gait(rows[3], summary)
        _draw_torques(rows[4], summary, robot.torque_limit_nm)
        _draw_timing(rows[5], summary)
    span_s = np.array([summary.first_tick, summary.last_tick + 1]) * CONTROL_PERIOD_S
    rows[-1].set(xlabel="time into the run, s", xlim=span_s)
    for axes in rows:
        axes.spines[["top", "right"]].set_visible(False)
        for incident in summary.incidents:
            axes.axvline(incident.tick * CONTROL_PERIOD_S, color=FAULT, linewidth=1)
        if misstep:
            axes.axvline(misstep.tick * CONTROL_PERIOD_S, color=FAULT, linewidth=1, linestyle=":")
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    for tick, faults in _fault_labels(summary).items():
        rows[0].annotate(
            ", ".join(recording.header.names.faults(faults)),
            (tick * CONTROL_PERIOD_S, 1),
            xycoords=("data", "axes fraction"),
            **{"color": FAULT, "rotation": 90, "ha": "right", "va": "top", "in_layout": False},
            parse_math=False,
        )
    return figure


def _fault_labels(summary: RunSummary) -> dict[int, int]:
    """The faults to name at each tick. Those whose labels would overlap share the first one's."""
    labels: dict[int, int] = {}
    width_ticks, tick = LABEL_SHARE * (summary.last_tick - summary.first_tick), 0
    for incident in summary.incidents:
        if not labels or incident.tick > tick + width_ticks:
            tick = incident.tick
        labels[tick] = labels.get(tick, 0) | incident.faults
    return labels


def _lead_up(recording: Recording, summary: RunSummary) -> LeadUp | None:
    """What led to the page's last fault."""
    return read_lead_up([recording.path], summary.incidents[-1].tick) if summary.incidents else None


def _causes(lead_up: LeadUp) -> list[str]:
    last = lead_up.ticks[-1]
    fault = f"{', '.join(lead_up.names.faults(last.state.faults))}, at {last.tick * CONTROL_PERIOD_S:.2f} s"
    return [f"{label}: {text}" for label, text in [("last fault", fault), *lead_up.rows()]]


def _title(recording: Recording, summary: RunSummary) -> str:
    header = recording.header
    return (
        f"{recording.path.name}: {summary.walked_m:.1f} m in {summary.ticks * CONTROL_PERIOD_S:.1f} s, "
        f"{header.time_of(summary.first_tick):%Y-%m-%d %H:%M} UTC, {header.robot}, {header.backend} backend, "
        f"policy {header.policy_sha256[:8]}, visloco {header.release}"
    )


def _draw_velocity(linear: Axes, turning: Axes, summary: RunSummary) -> None:
    times_s, low, mean, high = summary.velocity.curves()
    for column, (axes, name) in enumerate([(linear, "forward"), (linear, "sideways"), (turning, "yaw rate")]):
        colour = COLOURS[column]
        axes.fill_between(times_s, low[:, column], high[:, column], color=colour, alpha=0.2, linewidth=0)
        axes.plot(times_s, mean[:, column], color=colour, linewidth=0.7, label=name)
        label = "commanded" if column else None
        axes.plot(times_s, mean[:, 3 + column], color="black", linestyle="--", linewidth=1, label=label)
    linear.set_ylabel("velocity, m/s")
    turning.set_ylabel("rad/s")


def _draw_attitude(axes: Axes, summary: RunSummary) -> None:
    times_s, low, mean, high = summary.attitude_deg.curves()
    for column, (name, colour) in enumerate(zip(("roll", "pitch"), COLOURS, strict=False)):
        axes.fill_between(times_s, low[:, column], high[:, column], color=colour, alpha=0.2, linewidth=0)
        axes.plot(times_s, mean[:, column], color=colour, linewidth=0.7, label=name)
    axes.set_ylabel("degrees")


def _draw_gait(axes: Axes, summary: RunSummary) -> None:
    times_s, _, share, _ = summary.contact.curves()
    for leg, colour in enumerate(LEG_COLOURS):
        shades = LinearSegmentedColormap.from_list("", ["white", colour])
        extent = times_s[0] - CONTROL_PERIOD_S / 2, times_s[-1], leg + 0.4, leg - 0.4
        axes.imshow(share[None, :, leg], shades, aspect="auto", extent=extent, vmin=0, vmax=1)
    axes.set(yticks=range(4), yticklabels=LEGS, ylim=(3.5, -0.5), ylabel="contact")


def _draw_torques(axes: Axes, summary: RunSummary, limits_nm: Floats) -> None:
    times_s, _, _, high = summary.torque.curves()
    for joint in reversed(range(3)):
        label = f"{JOINTS[joint]}, peak {np.nanmax(high[:, joint], initial=0):.1f} of {limits_nm[joint]:.3g}"
        axes.plot(times_s, high[:, joint], color=COLOURS[joint], linewidth=0.7, label=label)
        axes.axhline(limits_nm[joint], color=COLOURS[joint], linestyle=":")
    axes.set(ylabel="largest torque, N·m", ylim=(0, 1.08 * limits_nm.max()))


def _draw_timing(axes: Axes, summary: RunSummary) -> None:
    times_s, _, _, high_us = summary.control_us.curves()
    axes.plot(times_s, high_us[:, 1], color="#bbbbbb", linewidth=0.6, label="tick's lateness")
    axes.plot(times_s, high_us[:, 0], color=COLOURS[0], linewidth=0.6, label="control step")
    times_s, _, _, high_us = summary.policy_us.curves()
    axes.plot(times_s, high_us[:, 0], color=COLOURS[1], linewidth=0.7, label="policy step")
    label = f"period: {summary.late_ticks} ticks over"
    axes.axhline(CONTROL_PERIOD_S * 1e6, color="black", linestyle=":", label=label)
    axes.set(yscale="log", ylabel="longest time, µs")
    axes.set_ylim(bottom=5)
