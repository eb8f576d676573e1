"""Recordings: the MCAP format, the recorder process, the flight recorder, replay and incidents."""
