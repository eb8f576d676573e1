"""The order of the checks on a hanging robot. No motor is powered until those done by hand have passed."""

from collections.abc import Iterator

from visloco.hw_backend.doctor.delay_check import check_delay
from visloco.hw_backend.doctor.findings import Finding
from visloco.hw_backend.doctor.joint_checks import check_joints
from visloco.hw_backend.doctor.motor_checks import check_torques, check_trot
from visloco.hw_backend.doctor.robot_under_test import RobotUnderTest
from visloco.hw_backend.link import confirmation


def check_suspended(robot: RobotUnderTest) -> Iterator[Finding]:
    """The robot stays unconfirmed unless every check passes, up to those in which commands stop."""
    settings, agreed = robot.settings, robot.operator.agrees
    identity = robot.identity()
    if blocker := robot.link.blocker():
        yield Finding("confirmation", False, blocker)
        return
    if not agreed("Does the robot hang level, with its feet clear of everything? Its legs will go limp."):
        yield Finding("confirmation", False, "hang it up first")
        return
    confirmation.withdraw(settings, identity)  # This also shows, before all the work, that we may write.

    findings = [robot.check_imu()]
    yield findings[0]
    for finding in check_joints(robot):
        findings.append(finding)
        yield finding
    findings.append(robot.check_remote())
    yield findings[-1]
    if not all(finding.ok for finding in findings):
        yield Finding("confirmation", False, "mend the above, and run this again")
        return
    if not agreed("Is everyone clear of the legs? Each joint will twitch, then the legs will crouch."):
        yield Finding("confirmation", False, "the motors have not been checked; run this again")
        return
    # The delay comes first, since a long one would pass for motors that ignore their torques.
    for check in (check_delay, check_torques):
        yield (finding := check(robot))
        if not finding.ok:
            return
    for finding in robot.check_silence():
        yield finding
        if not finding.ok:
            return
    confirmation.confirm(settings, identity)
    if settings.confirmation_file:
        yield Finding("confirmation", True, f"stored for {identity} in {settings.confirmation_file}")
    yield from robot.check_feet()
    if agreed("Is everyone clear of the legs? They will trot in the air."):
        yield check_trot(robot)
