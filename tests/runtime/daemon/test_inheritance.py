"""What a restarted policy process takes over from the last."""

from contextlib import closing

import numpy as np
import pytest
from constant_policy import Constant
from rigs import Rig

from visloco.runtime.bus.rings import Rings, Tick
from visloco.runtime.bus.shared import Shared
from visloco.runtime.config import Settings
from visloco.runtime.daemon.policy_loop import HANDOVER_STEPS, PolicyLoop
from visloco.runtime.perception.elevation_map import remembered_points
from visloco.runtime.policy.stage import PolicyStage
from visloco.runtime.record_types import blank


@pytest.mark.parametrize(
    ("ticks_down", "carried", "inherits"), [(500, False, True), (500, True, False), (2100, False, False)]
)
def test_it_keeps_the_ground_unless_the_robot_may_have_been_carried(ticks_down, carried, inherits):
    with closing(Shared()) as shared, Rig() as rig:
        rings, tick = Rings(shared), blank(Tick)
        tick["state"] = rig.stand().walk().wait(1.0).state

        def run(loop, steps, lost=False):
            for _ in range(steps):
                tick["index"], tick["state"]["odometry_lost"] = rings.ticks.count, lost
                rings.ticks.put(tick)
                if loop:
                    loop.step()

        run(PolicyLoop(rig.pilot, rings, ["front", "rear"]), HANDOVER_STEPS)
        run(None, 1, carried)
        run(None, ticks_down)
        run(PolicyLoop(heir := PolicyStage(Settings(), Constant()), rings, ["front", "rear"]), 1)
        old, new = (remembered_points(stage.memory.elevation) for stage in (rig.pilot, heir))
        assert len(old) > 500
        assert np.array_equal(old, new) if inherits else len(new) == 0
