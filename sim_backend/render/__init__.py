"""Pictures and films of simulated runs."""
