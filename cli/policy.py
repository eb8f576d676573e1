"""`visloco policy check`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from visloco.policies.check import STEP_BUDGET_US, examine
from visloco.runtime.config.load import load_settings
from visloco.runtime.errors import VislocoError
from visloco.runtime.policy.network import load_policy

policy = typer.Typer(help="Work with policy files.", no_args_is_help=True)


@policy.command()
def check(
    file: Annotated[str, typer.Argument(help="An ONNX file, or a shipped policy's name")],
    config: Annotated[Path | None, typer.Option(help="Settings whose camera mounts it must accept")] = None,
    robot: Annotated[
        str | None, typer.Option(help="The robot that it must be for", show_default="as in the settings")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object")] = False,
) -> None:
    """Check that the daemon would load a policy, then run it on made-up observations and time it."""
    network = load_policy(
        file, load_settings(config, "laikago" if robot and robot.lower() == "mesh" else robot)
    )
    metadata, found = network.metadata, examine(network)
    if as_json:
        identity = {"path": str(network.path), "sha256": network.sha256}
        tensors = {"inputs": network.inputs, "outputs": network.outputs}
        print(json.dumps(identity | tensors | found._asdict() | {"metadata": metadata.model_dump()}))
    else:
        rows = {
            "file": network.path,
            "sha256": network.sha256,
            "robot": metadata.robot,
            "cameras": ", ".join(metadata.mounts),
            "trained by": repr(metadata.trained_by),
            "inputs": ", ".join(network.inputs) or "none",
            "outputs": ", ".join(network.outputs),
            "gaits": ", ".join(metadata.gaits),
            "mounts": f"within {metadata.mount_tolerance_m:g} m and {metadata.mount_tolerance_deg:g}°",
            "clamped": ", ".join(found.clamped) or "nothing",
            "time": f"{found.p50_us:.0f} µs at p50 and {found.p99_us:.0f} µs at p99, in {found.runs} runs",
        }
        print("\n".join(f"{name:<12}{value}" for name, value in rows.items()))
    if found.p99_us > STEP_BUDGET_US:
        raise VislocoError(f"{network.path}: too slow here; a decision may take {STEP_BUDGET_US / 1e3:g} ms")
