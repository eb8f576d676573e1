"""What a user waits for at the command line: each command's start, and a short training run."""

import tempfile
from collections import defaultdict
from pathlib import Path

from figures import Figure
from processes import RUNTIME, VISLOCO, finish, median_run

from visloco.cli.main import COMMANDS
from visloco.policies.training.checkpoint import load_checkpoint

RECIPE = """
network = "stock"
start_from = "{policy}"
rehearsal = 0
comparison = {{ episodes = 1, inherited_tasks = false }}
dagger = {{ rounds = 3, episodes = 6, teacher_rounds = 1, steps = 100, learning_rate = 0.0003 }}
ars = {{ iterations = 1, directions = 3, check_episodes = 1 }}
task = [{{ terrain = "stones" }}]
"""


def starts(options):
    """Commands of one module load the same code, so the first stands for all."""
    modules = defaultdict(list)
    for name, (module, _) in COMMANDS.items():
        modules[module].append(name)
    yield Figure("`visloco-runtime`", median_run(3, *RUNTIME, "--help").took_s, "s")
    for names in modules.values():
        took_s = median_run(3, *VISLOCO, names[0], "--help").took_s
        yield Figure(", ".join(f"`{name}`" for name in names), took_s, "s")


def training(options):
    with tempfile.TemporaryDirectory() as folder:
        policy = Path(options.policy).absolute() if Path(options.policy).is_file() else options.policy
        (recipe := Path(folder, "short.toml")).write_text(RECIPE.format(policy=policy))
        took_s, peak_mb, _ = finish(*VISLOCO, "train", recipe, "--out", Path(folder, "run"))
        rounds = {
            entry["stage"]: entry for entry in load_checkpoint(Path(folder, "run/checkpoint.npz")).history
        }
    dagger, ars = rounds["dagger"], rounds["ars"]
    beside = (Figure("samples", dagger["samples"]),)
    yield Figure("A DAgger round of 6 episodes and 100 gradient steps", dagger["seconds"], "s", beside)
    yield Figure("An ARS iteration of 6 episodes", ars["seconds"], "s")
    beside = (Figure("largest process", peak_mb, "MB"),)
    yield Figure("Three such rounds, that iteration and its check, start to exit", took_s, "s", beside)
