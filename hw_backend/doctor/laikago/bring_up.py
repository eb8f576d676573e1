"""The order of the checks on a hanging robot. No motor is powered until those done by hand have passed."""

from collections.abc import Iterator

from visloco.hw_backend.doctor.delay_check import check_delay
from visloco.hw_backend.doctor.findings import Finding
from visloco.hw_backend.doctor.laikago.foot_checks import check_feet
from visloco.hw_backend.doctor.laikago.imu_checks import check_imu
from visloco.hw_backend.doctor.laikago.joint_checks import check_joints
from visloco.hw_backend.doctor.laikago.link_checks import check_remote
from visloco.hw_backend.doctor.laikago.timeout_check import check_timeout
from visloco.hw_backend.doctor.laikago.under_test import LaikagoUnderTest
from visloco.hw_backend.doctor.motor_checks import check_torques, check_trot
from visloco.hw_backend.laikago import confirmation


def check_suspended(robot: LaikagoUnderTest) -> Iterator[Finding]:
    """The robot stays unconfirmed unless every check passes, up to that of the board's own brake."""
    settings, agreed = robot.settings, robot.operator.agrees
    identity = confirmation.identify(settings, robot.link.port.emulated())
    if not agreed("Does the robot hang level, with its feet clear of everything? Its legs will go limp."):
        yield Finding("confirmation", False, "hang it up first")
        return
    confirmation.withdraw(settings, identity)  # This also shows, before all the work, that we may write.

    findings = [check_imu(robot)]
    yield findings[0]
    for finding in check_joints(robot):
        findings.append(finding)
        yield finding
    findings.append(check_remote(robot))
    yield findings[-1]
    if not all(finding.ok for finding in findings):
        yield Finding("confirmation", False, "mend the above, and run this again")
        return
    if not agreed("Is everyone clear of the legs? Each joint will twitch, then the legs will crouch."):
        yield Finding("confirmation", False, "the motors have not been checked; run this again")
        return
    # The delay comes first, since a long one would pass for motors that ignore their torques.
    for check in (check_delay, check_torques, check_timeout):
        yield (finding := check(robot))
        if not finding.ok:
            return
    confirmation.confirm(settings, identity)
    yield Finding("confirmation", True, f"stored for {identity} in {settings.confirmation}")
    yield from check_feet(robot)
    if agreed("Is everyone clear of the legs? They will trot in the air."):
        yield check_trot(robot)
