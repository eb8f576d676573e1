"""A run's learning curves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from visloco.policies.training.checkpoint import Entry, replacing

PANELS = {"finished": "Share of episodes finished", "loss": "Imitation loss", "reward": "Share of the reward"}


def _series(entry: Entry) -> str:
    return str(entry.get("walker") or {"ars": "ARS", "check": "held out, after ARS"}[entry["stage"]])


def draw_curves(history: Sequence[Entry], path: Path) -> None:
    episodes = np.cumsum([entry["episodes"] for entry in history])
    keys = [key for key in PANELS if key == "finished" or any(entry.get(key) for entry in history)]
    figure = Figure(figsize=(7, 2.4 * len(keys)), layout="constrained")
    panels = figure.subplots(len(keys), sharex=True, squeeze=False)[:, 0]
    for panel, key in zip(panels, keys, strict=True):
        for colour, name in enumerate(dict.fromkeys(map(_series, history))):
            rows = [i for i, e in enumerate(history) if _series(e) == name and e.get(key) is not None]
            panel.plot(episodes[rows], [history[i][key] for i in rows], f"C{colour}o-", ms=3, label=name)
        panel.set_ylabel(PANELS[key])
        panel.grid(alpha=0.3)
    panels[0].set_ylim(-0.03, 1.03)
    panels[0].legend()
    panels[-1].set_xlabel("Episodes")
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=110)
