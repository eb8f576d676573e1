"""Settings of the link to the control board."""

from visloco.runtime.config.section import Section


class Laikago(Section):
    pass
