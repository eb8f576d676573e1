"""Watch and drive a running daemon."""

from collections.abc import Callable, Iterable
from typing import Any

from visloco.client.goals import Journey, Walk
from visloco.client.watcher import Watcher
from visloco.runtime.bus import wire
from visloco.runtime.errors import InputError, VislocoError

POLL_S = 0.05  # This is well inside a walk's lease.
MOTION_S = 30.0  # Rising, stopping or sitting may take this long.
HEIGHT_CHANGE_S = 1.0
SETTLING_S = 0.4  # After its last step, the trunk takes this long to come to rest over the feet.
GOAL_SPEED_MPS = 0.375
_WALK_ENDINGS = {
    "stopped": "another command ended the walk",
    "lapsed": f"the walk ended because the daemon heard nothing from us for {wire.LEASE_S} s",
    "halted": "the robot halted",
}


class Client(Watcher):
    """Use each client from one thread only. It outlives restarts of the daemon, but a walk does not.

    With no arguments it finds the user's own daemon, or else the service. `timeout_s` bounds the wait
    for each message and each reply. Every failure is a VislocoError that gives the reason.
    """

    # Commands. Each returns when it has been carried out.

    def stand(self, height_m: float | None = None) -> None:
        """Rise, or stop walking, and stand. A height holds on level ground until the next `stand`."""
        before = self._commander.greet()
        reply = self._commander.ask("stand", **({} if height_m is None else {"height_m": float(height_m)}))
        self._await_mode("stand", reply, ("standing",), ("rising", "walking", "passive"))
        if height_m != (before.get("height_m") or None):
            self.sleep(HEIGHT_CHANGE_S)

    def stop(self) -> None:
        """End the step and stand, whoever is driving."""
        self._command("stop", ("standing", "passive", "fault", "rising", "sitting"), on_the_way=("walking",))

    def sit(self) -> None:
        """Lie down and release the motors."""
        self._command("sit", done=("passive",), on_the_way=("walking", "standing", "rising", "sitting"))

    def reset(self) -> None:
        """Clear a latched fault. It moves nothing."""
        self._command("reset", done=("passive", "rising", "standing", "walking", "sitting"), on_the_way=())

    def estop(self) -> None:
        """Brake every motor now. A standing robot sinks to the ground."""
        self._commander.estop()

    def walk(
        self,
        speed_mps: float | None = None,
        duration_s: float | None = None,
        *,
        sideways_mps: float = 0.0,
        turn_radps: float = 0.0,
        gait: str | None = None,
        on_guard: Callable[[str], object] | None = None,
    ) -> None:
        """Walk for `duration_s`, or until stopped or interrupted, and return when the robot stands again.

        `on_guard` is given a sentence when the guard first changes the speed, the gait or the height.
        """
        told: set[str] = set()
        try:
            self.start_walk(
                speed_mps, duration_s, sideways_mps=sideways_mps, turn_radps=turn_radps, gait=gait
            )
            while (reply := self._steer(speed_mps, sideways_mps, turn_radps))["walk"] == "going":
                for kind, sentence in reply.get("guard", {}).items():
                    if on_guard and kind not in told:
                        told.add(kind)
                        on_guard(sentence)
                self.sleep(POLL_S)
        except KeyboardInterrupt:
            self.stop()
            raise
        self._conclude_walk(reply, may_be_stopped=not duration_s)

    def start_walk(
        self,
        speed_mps: float | None = None,
        duration_s: float | None = None,
        *,
        sideways_mps: float = 0.0,
        turn_radps: float = 0.0,
        gait: str | None = None,
    ) -> None:
        """Set off and return at once. The robot stops unless `steer` is called every 0.5 s or sooner."""
        self._commander.greet()
        velocity = _velocity(speed_mps, sideways_mps, turn_radps)
        self._commander.ask("walk", **velocity, gait=gait, duration_s=duration_s and float(duration_s))

    def steer(
        self, speed_mps: float | None = None, *, sideways_mps: float = 0.0, turn_radps: float = 0.0
    ) -> bool:
        """Set the velocity of our walk and keep it alive. False once it is over: this never starts one."""
        return bool(self._steer(speed_mps, sideways_mps, turn_radps)["walk"] == "going")

    # Goals. Places and headings are in the odometry frame.

    def go_to(
        self,
        x_m: float,
        y_m: float,
        yaw_rad: float | None = None,
        *,
        speed_mps: float = GOAL_SPEED_MPS,
        gait: str | None = None,
    ) -> None:
        """Walk to a point and stand there, facing `yaw_rad` if that is given."""
        self.follow([(x_m, y_m)], yaw_rad, speed_mps=speed_mps, gait=gait)

    def turn_to(self, yaw_rad: float, *, gait: str | None = None) -> None:
        """Turn on the spot to a heading, by the shorter way."""
        self.follow([], yaw_rad, gait=gait)

    def follow(
        self,
        points_m: Iterable[Iterable[float]],
        yaw_rad: float | None = None,
        *,
        speed_mps: float = GOAL_SPEED_MPS,
        gait: str | None = None,
    ) -> None:
        """Walk through some points, each an x and a y, and stop only at the last."""
        try:
            points = [(float(x_m), float(y_m)) for x_m, y_m in points_m]
        except (TypeError, ValueError):
            raise InputError("each point must be just an x and a y, as in [(1, 0), (2, 1)]") from None
        self._commander.greet()
        journey = Journey(self._newest, self.latest("robot").description, speed_mps)
        for walk in journey.walks(points, yaw_rad):
            self._carry_out(walk, gait)
            self.sleep(SETTLING_S)

    def _carry_out(self, walk: Walk, gait: str | None) -> None:
        if (first := next(walk, None)) is None:
            return
        self.start_walk(
            first.forward_mps, sideways_mps=first.sideways_mps, turn_radps=first.turn_radps, gait=gait
        )
        is_ours = True
        try:
            for velocity in walk:
                if (reply := self._steer(*velocity))["walk"] != "going":
                    is_ours = False  # Somebody else may have taken over, and must not be stopped.
                    self._conclude_walk(reply, may_be_stopped=False)
                self.sleep(POLL_S)
        finally:
            if is_ours:
                self.stop()

    def _conclude_walk(self, reply: dict[str, Any], may_be_stopped: bool) -> None:
        """Wait for the last step of a walk that is over, and raise an error if it ended early."""
        ending, first = reply["walk"] or "stopped", reply
        if ending != "stopped":
            reply = self._await_mode(
                "walk", reply, ("standing", "sitting", "passive"), on_the_way=("walking",)
            )
        if ending != "done" and (not may_be_stopped or ending != "stopped" or reply["mode"] == "fault"):
            raise _error(_WALK_ENDINGS[ending], first if first["faults"] else reply)

    def _steer(self, speed_mps: float | None, sideways_mps: float, turn_radps: float) -> dict[str, Any]:
        return self._commander.ask("steer", **_velocity(speed_mps, sideways_mps, turn_radps))

    def _command(self, verb: str, done: tuple[str, ...], on_the_way: tuple[str, ...]) -> None:
        if verb != "stop":
            self._commander.greet()
        self._await_mode(verb, self._commander.ask(verb), done, on_the_way)

    def _await_mode(
        self, verb: str, reply: dict[str, Any], done: tuple[str, ...], on_the_way: tuple[str, ...]
    ) -> dict[str, Any]:
        polls_left = round(MOTION_S / POLL_S)
        while reply["mode"] not in done:
            if verb in ("stand", "sit") and reply["obeying"] not in (verb, "stop", "estop"):
                raise VislocoError(f"{verb} was cut short by {reply['obeying']}")
            if verb == reply["obeying"] and (refused := reply["refused"]):
                raise VislocoError(refused["error"], faults=refused["refusal"])
            if reply["mode"] not in on_the_way or (polls_left := polls_left - 1) < 0:
                raise _error(f"{verb} ended in mode {reply['mode']}", reply)
            self.sleep(POLL_S)
            reply = self._commander.ask("hello")
        return reply


def _velocity(speed_mps: float | None, sideways_mps: float, turn_radps: float) -> dict[str, float | None]:
    forward_mps = None if speed_mps is None else float(speed_mps)
    return {"speed_mps": forward_mps, "sideways_mps": float(sideways_mps), "turn_radps": float(turn_radps)}


def _error(text: str, reply: dict[str, Any]) -> VislocoError:
    faults, explanations = ", ".join(reply["faults"]), ". ".join(reply["explanations"])
    return VislocoError(f"{text} ({faults}): {explanations}" if faults else text, faults=reply["faults"])
