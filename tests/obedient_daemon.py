"""A daemon's command socket in miniature, for tests of what a client asks of it."""

from types import SimpleNamespace

from visloco.client.velocity_follower import VelocityFollower


class ObedientDaemon:
    def __init__(self):
        self.faults, self.velocity, self._verbs = [], None, []

    def greet(self):
        return self.ask("hello")

    def estop(self):
        self.ask("estop")

    def ask(self, verb, **fields):
        if verb in ("walk", "steer"):
            self.velocity = fields["speed_mps"], fields["sideways_mps"], fields["turn_radps"]
        if verb not in ("hello", "steer"):
            self._verbs.append(verb)
        return {"faults": self.faults, "explanations": self.faults, "walk": "going"}

    def take_verbs(self):
        verbs, self._verbs = self._verbs, []
        return verbs


def follower_of_fake_daemon():
    """The follower, its daemon, and a list of what it tells the operator."""
    told = []
    follower = VelocityFollower(SimpleNamespace(endpoint=None), None, told.append)
    follower._commander = daemon = ObedientDaemon()
    follower._context.destroy()
    return follower, daemon, told
