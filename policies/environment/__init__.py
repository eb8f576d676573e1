"""A Gymnasium environment over the daemon's stages. Importing this package registers it."""

import gymnasium

gymnasium.register("visloco/Walk-v0", entry_point="visloco.policies.environment.walk:WalkEnv")
