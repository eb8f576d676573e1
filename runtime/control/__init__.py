"""The 250 Hz stage. Start reading at tick.py, which joins the estimator, the gait, the MPC and the legs."""
