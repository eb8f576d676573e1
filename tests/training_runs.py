"""Training runs on a very short course, in this process."""

from concurrent.futures import Executor, Future

from visloco.policies.training.recipe import load_recipe
from visloco.policies.training.run import Run

COURSE = "finish_x = 0.3\n[[box]]\ncenter = [0, 0, -0.5]\nsize = [4, 2, 1]\n"
TASK = '[randomise]\nshare = 0\n[[task]]\ncourse = "short.toml"\n'
ARS = "[ars]\niterations = 2\ndirections = 2\ncheck_episodes = 1\n"


class Inline(Executor):
    """Runs each episode at once, or whatever stands in for it."""

    def __init__(self, stand_in=None):
        self.stand_in = stand_in

    def submit(self, function, *arguments):
        future = Future()
        future.set_result((self.stand_in or function)(*arguments))
        return future


def write_recipe(folder, text, course=COURSE):
    (folder / "short.toml").write_text(course)
    (folder / "tiny.toml").write_text(text + TASK)
    return str(folder / "tiny.toml")


def new_run(folder, text, **options):
    return Run(load_recipe(write_recipe(folder, text, **options)), folder, "visloco train tiny.toml")
