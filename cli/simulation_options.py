"""The options of every command that simulates a robot. `choose_simulation` checks them."""

from typing import Annotated

import typer

PANEL = "Simulator"

RobotOption = Annotated[
    str | None,
    typer.Option(
        help="laikago, go2, mesh or a robot file.", show_default="as in the settings", rich_help_panel=PANEL
    ),
]
PhysicsOption = Annotated[
    str | None, typer.Option(help="pybullet or mujoco.", show_default="pybullet", rich_help_panel=PANEL)
]
ConditionsOption = Annotated[
    str | None,
    typer.Option(help="paper, or field, which runs in MuJoCo.", show_default="paper", rich_help_panel=PANEL),
]
