"""The convex MPC: its problem, and the two solvers."""
