"""The checks that depend on the Laikago's protocol and settings."""
