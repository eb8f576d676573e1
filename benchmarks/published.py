"""The short table in docs/performance.md: the figures that a user would meet."""

import sys

from figures import Figure

# By section: each figure's name, and its wording on the page.
ROWS = {
    "start": {
        "Until commands are accepted, hardware, warm cache": "The daemon's start, until it takes commands",
        "Until commands are accepted, hardware, no cache": "The first start, which compiles the kernels",
    },
    "daemon": {
        "Share of one core, both recorders on": "The daemon's share of one core, walking and recording",
        "Proportional set size, both recorders on": "The daemon's memory",
        "Tick, p99": "A control tick in the daemon, p99",
        "Policy step, p99": "A policy step in the daemon, p99",
        "Ticks that start within 1 ms, every core loaded, real-time priority": (
            "Ticks that start within 1 ms while every core is busy"
        ),
        "Tick to a local client, p99": "From a tick to a client on the same computer, p99",
        "Emergency stop, to its answer, worst of 20": "From `estop` to its answer, the worst of 20",
        "A killed camera process is back in": "Replacing a camera process that was killed",
        "A minute's recording of that real-time run": "A minute's recording",
        "Replay of that real-time run, bit for bit": "Replaying it",
    },
    "ros": {
        "`cmd_vel` to the control tick, p99": "From `cmd_vel` to the control tick, p99",
        "The ROS 2 bridge while walking": "The ROS 2 bridge while the robot walks",
    },
    "recording": {"Plot of an hour: time": "Plotting an hour's recording"},
    "export": {
        "Export of an hour as CSV": "Exporting an hour as CSV",
        "Export of an hour as Parquet": "Exporting an hour as Parquet",
        "Export of an hour as a ROS 2 bag": "Exporting an hour as a ROS 2 bag",
    },
    "evaluation": {
        "Stones, 10 boxes": "`visloco eval` on one core, on a course of 10 boxes",
        "Stones, 10,000 boxes": "The same on 10,000 boxes",
    },
    "mpc": {
        "Build and solve, cold, on the corpus, p50": "Building and solving the MPC, p50",
        "`daqp`, solve alone, p50": "DAQP, solving the same problems once they are built, p50",
    },
    "camera": {"Real `misc3d_bench_a_848x480` to 32 × 24": "A real 848 × 480 frame to the policy's image"},
}
TITLE, NEXT_TITLE = "\n## Figures\n", "\n## "
HEADING = "| Figure | Measured | Section |\n|---|---|---|\n"


def publish(page, computer, results):
    """The sections that were not run keep their rows."""
    above, rest = page.read_text().split(TITLE)
    old_table, below = rest.split(NEXT_TITLE, 1)
    before, rows = old_table.splitlines(keepends=True), []
    for section in ROWS:
        if section in results:
            rows += fresh_rows(section, {figure.name: figure for figure in results[section]})
        else:
            rows += [row for row in before if row.endswith(f"| `{section}` |\n")]
    page.write_text(f"{above}{TITLE}\n{computer}.\n\n{HEADING}{''.join(rows)}{NEXT_TITLE}{below}")


def fresh_rows(section, figures):
    for name, wording in ROWS[section].items():
        if name in figures:
            yield f"| {wording} | {measured(figures[name])} | `{section}` |\n"
        else:
            print(f"not published, since it was not measured: {name}", file=sys.stderr)


def measured(figure: Figure) -> str:
    return figure.quantity(figure.value) + (f" ({figure.others()})" if figure.beside else "")
