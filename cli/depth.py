"""`visloco depth` puts a depth image or recording through the camera stage."""

from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from visloco.hw_backend.realsense.depth_file import is_recording, read_frames
from visloco.hw_backend.realsense.depth_image import parse_unit
from visloco.runtime.camera.picture import before_and_after
from visloco.runtime.camera.stage import CameraStage
from visloco.runtime.config.d435 import MODES
from visloco.runtime.errors import InputError
from visloco.runtime.pinhole import MAX_DEPTH_M


def depth(
    file: Annotated[Path, typer.Argument(help="A PNG, TIFF, .npy or .raw, or a .bag or .db3 recording")],
    out: Annotated[Path, typer.Option(help="Write OUT.npy (24 × 32, metres) and OUT.png (before and after)")],
    unit: Annotated[
        str | None,
        typer.Option(help="Of an image: m, cm, mm, or the metres in one count. Else mm, and m for floats"),
    ] = None,
) -> None:
    """Put a depth image or recording through the camera pipeline, and save the last image."""
    if out.name in ("", ".."):
        raise InputError(f"--out {out} is a folder; add a name for the two files, as in {out / 'depth'}")
    stem = out.with_suffix("") if out.suffix.lower() in (".npy", ".png") else out
    array_path, picture_path = Path(f"{stem}.npy"), Path(f"{stem}.png")
    stage = CameraStage()
    for frame in read_frames(file, None if unit is None else parse_unit(unit)):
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
    if measured and np.median(image.depth_m) >= MAX_DEPTH_M - frame.scale_m:
        hint = "" if unit or is_recording(file) else " If it was nearer, state the image's unit with --unit."
        print(f"Most of the scene is beyond {MAX_DEPTH_M:g} m, which is as far as the policy sees.{hint}")
