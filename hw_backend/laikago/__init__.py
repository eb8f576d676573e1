"""The UDP link to the Laikago's control board."""
