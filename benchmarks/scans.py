"""Times `visloco course import` on point clouds of a 20 m square of rough ground."""

import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh

from visloco.sim_backend.scan.importer import Options, import_scan

COUNTS = (100_000, 1_000_000, 5_000_000)


def main() -> None:
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scan.ply")
        for count in (COUNTS[0], *COUNTS):  # The first run loads the kernels.
            x_m, y_m = random.uniform(-10, 10, (2, count))
            z_m = 0.1 * np.sin(x_m) * np.sin(y_m) + random.normal(0, 0.003, count)
            trimesh.PointCloud(np.column_stack([x_m, y_m, z_m])).export(path)
            started_s = time.process_time()
            import_scan(path, Options())
            print(f"{count:>10,} points: {time.process_time() - started_s:.2f} s of CPU")


if __name__ == "__main__":
    main()
