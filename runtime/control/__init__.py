"""The 250 Hz stage: estimator, gait, swing, MPC, and the tick that joins them."""
