"""The Laikago's UDP link, the D435 cameras and the control-board emulator."""
