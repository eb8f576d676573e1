"""A picture of one depth frame before and after the camera stage."""

import cv2
import numpy as np
from numpy.typing import NDArray

from visloco.runtime.camera.reduce import cell_edges
from visloco.runtime.pinhole import MAX_DEPTH_M, MODEL, DepthFrame
from visloco.runtime.records import Image

Picture = NDArray[np.uint8]

_CELL_PX = 20
_WIDTH_PX, _HEIGHT_PX = _CELL_PX * MODEL.width, _CELL_PX * MODEL.height
_WHITE, _GREY = (255, 255, 255), (60, 60, 60)


def before_and_after(frame: DepthFrame, image: Image) -> Picture:
    """The picture, in OpenCV's blue, green, red order. Both halves share one colour scale."""
    near_m, far_m = float(image.depth_m.min()), float(image.depth_m.max())
    span_m = near_m, max(far_m, near_m + 0.01)
    lens = frame.intrinsics
    before = _captioned(
        _before(frame, span_m), f"Before: {lens.width} x {lens.height}. Black: no depth. Box: kept."
    )
    after = _captioned(
        _after(image, span_m), f"After: blue {near_m:.2f} m, red {far_m:.2f} m. Dots: inpainted."
    )
    return np.hstack([before, after])


def _colours(depth_m: NDArray[np.floating], span_m: tuple[float, float]) -> Picture:
    levels = np.interp(depth_m, span_m, (20, 245)).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO) * (depth_m > 0)[..., None], np.uint8)


def _before(frame: DepthFrame, span_m: tuple[float, float]) -> Picture:
    """The frame and the part that is kept, which may reach beyond it, fitted into a panel."""
    rows, columns = cell_edges(frame.intrinsics)
    kept = np.array([[columns[0], rows[0]], [columns[-1], rows[-1]]])
    low, high = np.minimum(kept[0], 0), np.maximum(kept[1], frame.depth.shape[::-1])
    zoom = min((_WIDTH_PX, _HEIGHT_PX) / (high - low))
    shift = ((_WIDTH_PX, _HEIGHT_PX) - zoom * (high + low)) / 2
    colours = _colours(np.minimum(frame.depth * frame.scale_m, MAX_DEPTH_M), span_m)
    placement = np.column_stack([zoom * np.eye(2), shift])
    panel = cv2.warpAffine(
        colours, placement, (_WIDTH_PX, _HEIGHT_PX), flags=cv2.INTER_NEAREST, borderValue=_GREY
    )
    corner, opposite = (zoom * kept + shift).astype(int).tolist()
    return np.asarray(cv2.rectangle(panel, corner, opposite, _WHITE), np.uint8)


def _after(image: Image, span_m: tuple[float, float]) -> Picture:
    panel = _colours(image.depth_m, span_m).repeat(_CELL_PX, axis=0).repeat(_CELL_PX, axis=1)
    for v, u in (_CELL_PX * np.argwhere(image.valid == 0) + _CELL_PX // 2).tolist():
        cv2.circle(panel, (u, v), 3, (0, 0, 0), cv2.FILLED, cv2.LINE_AA)
    return panel


def _captioned(panel: Picture, text: str) -> Picture:
    framed = cv2.copyMakeBorder(panel, 36, 8, 8, 8, cv2.BORDER_CONSTANT, value=_GREY)
    cv2.putText(framed, text, (8, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.6, _WHITE, 1, cv2.LINE_AA)
    return np.asarray(framed, np.uint8)
