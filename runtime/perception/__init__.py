"""The elevation map, and how depth images enter it."""
