"""The ground: its shapes, the generators of the benchmark, and course files."""
