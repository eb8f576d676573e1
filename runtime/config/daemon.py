"""Settings of the daemon's processes and sockets."""

from visloco.runtime.config.section import Section


class Daemon(Section):
    pass
