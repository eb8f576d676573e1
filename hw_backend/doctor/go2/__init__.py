"""The checks that depend on the Go2's protocol and settings."""
