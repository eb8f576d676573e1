"""The scripted teacher, which sees the true terrain."""
