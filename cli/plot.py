"""`visloco plot`: one page from a recording."""

import math
from pathlib import Path
from typing import Annotated

import typer

from visloco.cli.files import check_output
from visloco.cli.recordings import File, From, To, print_notes
from visloco.client.summary import RunSummary
from visloco.runtime.errors import InputError, VislocoError
from visloco.runtime.extras import needs_extra
from visloco.runtime.recording.reader import Recording


def plot(
    file: File,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A .png, .pdf or .svg; else NAME.png here.")
    ] = None,
    from_s: From = 0.0,
    to_s: To = math.inf,
) -> None:
    """Draw footprints on the terrain, velocity, roll and pitch, the gait diagram, torques and timing."""
    recording, out = Recording(file, from_s, to_s), out or Path(f"{file.stem}.png")
    check_output(out, (".png", ".pdf", ".svg"), file)
    with needs_extra("view"):
        from visloco.client.page import draw_page
    summary = RunSummary(recording)
    print_notes(recording.notes)
    if not summary.ticks:
        raise InputError(f"{file}: nothing to plot: no tick lies in that stretch")
    try:
        draw_page(recording, summary).savefig(out, dpi=120)
    except OSError as error:
        raise VislocoError(f"{out}: {error.strerror}") from None
    print(f"wrote {out}")
