"""One pipeline for real and simulated frames: crop to the camera model, reduce, inpaint."""

import cv2
import numpy as np

from visloco.runtime.camera.reduce import cell_edges, reduce_frame
from visloco.runtime.pinhole import MAX_DEPTH_M, MODEL, DepthFrame
from visloco.runtime.record_types import blank
from visloco.runtime.records import Image

INPAINT_RADIUS_CELLS = 1


class CameraStage:
    """Turns one camera's frames into images. The crop to MODEL is what drops the invalid band."""

    def __init__(self) -> None:
        self.image = blank(Image)
        self._depth_m, self._valid = self.image.depth_m, self.image.valid
        self._sums = np.zeros(0, np.uint32)

    def step(self, frame: DepthFrame) -> Image:
        depth, depth_m, valid = np.ascontiguousarray(frame.depth), self._depth_m, self._valid
        if len(self._sums) != depth.shape[1]:
            self._sums = np.zeros(depth.shape[1], np.uint32)
        rows, columns = cell_edges(frame.intrinsics)
        valid_cells = reduce_frame(depth, frame.scale_m, rows, columns, self._sums, depth_m, valid)
        if valid_cells == 0:
            depth_m.fill(MAX_DEPTH_M)
        elif valid_cells < valid.size:
            depth_m[:] = cv2.inpaint(depth_m, valid ^ 1, INPAINT_RADIUS_CELLS, cv2.INPAINT_NS)
        self.image.time_s = frame.time_s
        self.image.number += 1
        return self.image


def warm_up() -> None:
    depth = np.ones((MODEL.height, MODEL.width), np.uint16)
    depth[0, 0] = 0
    CameraStage().step(DepthFrame(0.0, depth, 0.001, MODEL))
