"""Recipes, rollouts, DAgger and ARS."""
