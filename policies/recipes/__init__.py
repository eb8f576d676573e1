"""The recipes of the shipped policies."""
