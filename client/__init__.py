"""The Python telemetry and command client."""
