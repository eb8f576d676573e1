import re
from pathlib import Path

import pytest

from visloco.policies.training import recipe as recipes
from visloco.policies.training.recipe import load_recipe, shipped_recipes
from visloco.runtime.errors import InputError
from visloco.runtime.policy.shipped import shipped_policies
from visloco.runtime.robot.description import shipped_robots
from visloco.sim_backend.simulation import Simulation

ROOT = Path(__file__).parents[3]
DOCS = (ROOT / "docs" / "training.md").read_text()
FLAT = '[[task]]\nterrain = "flat"\n'


def test_every_policy_has_its_recipe_and_every_recipe_loads():
    assert set(shipped_policies()) <= set(shipped_recipes())
    for path in (*shipped_recipes().values(), *(ROOT / "benchmarks" / "recipes").iterdir()):
        assert load_recipe(str(path)).task


def test_the_documented_recipe_finds_its_course_beside_it(tmp_path):
    (tmp_path / "yard.toml").write_text("finish_x = 2.5\n[[box]]\ncenter = [0, 0, -0.5]\nsize = [9, 2, 1]")
    (tmp_path / "mine.toml").write_text(re.search(r"```toml\n(.*?)```", DOCS, re.DOTALL)[1])
    assert load_recipe(str(tmp_path / "mine.toml")).task[0].make_course(0).finish_x == 2.5


def test_the_docs_give_every_key():
    tables = (recipes.Task, recipes.Randomise, recipes.Dagger, recipes.Ars, recipes.Comparing)
    keys = {key for model in (recipes.Recipe, *tables) for key in model.model_fields}
    assert not [key for key in keys if not re.search(rf"`\[*{key}\]*`", DOCS)]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (FLAT, "nothing to train"),
        ("[dagger]", "task is required"),
        ('start_from = ""\n[ars]\n' + FLAT, "start_from = ''"),
        ("version = 2\n[dagger]\n" + FLAT, "reads version 1"),
        ("[dagger]\nround = 3\n" + FLAT, "did you mean rounds"),
        ("[dagger]\nrounds = 1\n" + FLAT, "from 2 to"),
        ('[ars]\n[[task]]\nterrain = "lava"', "choose from flat, stones"),
        ('[ars]\n[[task]]\ncourse = "gone.toml"', "gone.toml: No such file"),
        ("[ars]\n" + FLAT + 'course = "yard.toml"', "either a terrain or a course"),
        ("[ars]\n" + FLAT + "speed_mps = [0, 0.3]", "from 0.05 to 1"),
        ('robot = "spot"\n[ars]\n' + FLAT, "choose from go2, laikago"),
        ('robot = "gone.toml"\n[ars]\n' + FLAT, "gone.toml: No such file"),
        ('physics = "pybullet"\nconditions = "field"\n[ars]\n' + FLAT, "runs in MuJoCo"),
        ('network = "pmtg"\n[ars]\n[[task]]\nterrain = "wild"', "no course may have commands"),
        ('network = "pmtg"\n[dagger]\n' + FLAT, r"\[ars\] alone"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_cause(tmp_path, text, reason):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=reason):
        load_recipe(str(tmp_path / "bad.toml"))


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(InputError, match=r"choose from .*quick, stock"):
        load_recipe("fast")


def test_options_take_the_place_of_the_recipe_s_robot_physics_and_conditions(tmp_path):
    pytest.importorskip("mujoco")
    (tmp_path / "rex.toml").write_text(shipped_robots()["go2"].read_text().replace('"go2"', '"rex"'))
    keys = 'robot = "rex.toml"\nconditions = "Field"\nstart_from = "stock"\n'
    (tmp_path / "mine.toml").write_text(keys + '[ars]\n[[task]]\nterrain = "wild"')
    own = load_recipe(str(tmp_path / "mine.toml"))
    assert (own.settings.robot.name, own.simulation) == ("rex", Simulation("mujoco", "field"))
    assert Path(own.start_from) == shipped_policies("laikago")["stock"]
    assert own.task[0].gaits() >= {"trot", "pace", "walk"}
    other = load_recipe(str(tmp_path / "mine.toml"), "go2", None, "paper")
    assert (other.settings.robot.name, other.simulation) == ("go2", Simulation("pybullet", "paper"))
