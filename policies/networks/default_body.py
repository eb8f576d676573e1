"""The body's motion that an untrained policy asks for. Needs no torch."""

from visloco.runtime.robot.model import STANDING_HEIGHT_M

DEFAULT_BODY = (STANDING_HEIGHT_M, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.5)
