"""The Gymnasium environment's steps for each second of CPU time, with its resets, and with no learner."""

import time

import gymnasium
import numpy as np
from figures import SEED, Figure

STEPS = 2000
SIMULATORS = {
    "the Laikago in PyBullet": {},
    "the Go2 in MuJoCo, field conditions": {"robot": "go2", "conditions": "field"},
}


def steps(options):
    for name, simulator in SIMULATORS.items():
        with gymnasium.make(
            "visloco.policies.environment:visloco/Walk-v0", terrain="flat", **simulator
        ) as env:
            action, resets_s = np.zeros(env.action_space.shape, np.float32), []
            env.reset(seed=SEED)  # This loads the kernels.
            began_s, done = time.process_time(), True
            for _ in range(STEPS):
                if done:
                    reset_began_s = time.process_time()
                    env.reset()
                    resets_s.append(time.process_time() - reset_began_s)
                _, _, terminated, truncated, _ = env.step(action)
                done = terminated or truncated
            rate = STEPS / (time.process_time() - began_s)
        yield Figure(
            f"On `flat`, {name}", rate, "steps/s", (Figure("a reset", 1e3 * np.mean(resets_s), "ms"),)
        )
