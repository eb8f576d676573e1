"""The networks that `visloco train` can train."""
