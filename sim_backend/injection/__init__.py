"""Events and faults that are put into a simulated run."""
