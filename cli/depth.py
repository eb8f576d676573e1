"""`visloco depth` puts a depth image or recording through the camera stage."""

from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from visloco.hw_backend.realsense.depth_file import is_recording, read_frames
from visloco.runtime.camera.picture import before_and_after
from visloco.runtime.camera.stage import CameraStage
from visloco.runtime.config.d435 import MODES
from visloco.runtime.errors import InputError


def depth(
    file: Annotated[Path, typer.Argument(help="A 16-bit PNG in millimetres, or a .bag or .db3 recording")],
    out: Annotated[Path, typer.Option(help="Write OUT.npy (24 × 32, metres) and OUT.png (before and after)")],
) -> None:
    """Put a depth image or recording through the camera pipeline, and save the last image."""
    if out.name in ("", ".."):
        raise InputError(f"--out {out} is a folder; add a name for the two files, as in {out / 'depth'}")
    stem = out.with_suffix("") if out.suffix.lower() in (".npy", ".png") else out
    array_path, picture_path = Path(f"{stem}.npy"), Path(f"{stem}.png")
    stage = CameraStage()
    for frame in read_frames(file):
        image = stage.step(frame)
    try:
        if any(path.exists() and path.samefile(file) for path in (array_path, picture_path)):
            raise InputError(f"--out {out} would overwrite {file}; choose another name")
        array_path.parent.mkdir(parents=True, exist_ok=True)
        np.save(array_path, image.depth_m)
        picture_path.write_bytes(cv2.imencode(".png", before_and_after(frame, image))[1].tobytes())
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from None
    count, measured = image.number, image.valid.sum()
    print(
        f"{count} frame{'s' * int(count > 1)} of {frame.intrinsics.width} × {frame.intrinsics.height}; "
        f"{measured} of {image.valid.size} cells measured; wrote {array_path} and {picture_path}"
    )
    if frame.depth.shape[::-1] not in MODES and not is_recording(file):
        print("That is no D435 mode, so the image was stretched over the view of one.")
