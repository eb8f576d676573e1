"""The order of the checks on a hanging robot. No motor is powered until those done by hand have passed."""

from collections.abc import Iterator

from visloco.hw_backend.doctor.checkup import Checkup, Finding
from visloco.hw_backend.doctor.foot_checks import check_feet
from visloco.hw_backend.doctor.imu_checks import check_imu
from visloco.hw_backend.doctor.joint_checks import check_joints
from visloco.hw_backend.doctor.link_checks import check_remote
from visloco.hw_backend.doctor.motor_checks import check_timeout, check_torques, check_trot
from visloco.hw_backend.laikago import confirmation


def check_suspended(checkup: Checkup) -> Iterator[Finding]:
    """The robot is left unconfirmed unless all passes up to the board's own brake."""
    settings, agreed = checkup.settings, checkup.person.agrees
    identity = confirmation.identify(settings, checkup.link.port.emulated())
    if not agreed("Does the robot hang level, with its feet clear of everything? Its legs will go limp."):
        yield Finding("confirmation", False, "hang it up first")
        return
    confirmation.withdraw(settings, identity)  # which also shows, before all the work, that we may write

    findings = [check_imu(checkup)]
    yield findings[0]
    for finding in check_joints(checkup):
        findings.append(finding)
        yield finding
    findings.append(check_remote(checkup))
    yield findings[-1]
    if not all(finding.ok for finding in findings):
        yield Finding("confirmation", False, "mend the above, and run this again")
        return
    if not agreed("Is everyone clear of the legs? Each joint will twitch, then the legs will crouch."):
        yield Finding("confirmation", False, "the motors have not been checked; run this again")
        return
    for check in (check_torques, check_timeout):
        yield (finding := check(checkup))
        if not finding.ok:
            return
    confirmation.confirm(settings, identity)
    yield Finding("confirmation", True, f"stored for {identity} in {settings.confirmation}")
    yield from check_feet(checkup)
    if agreed("Is everyone clear of the legs? They will trot in the air."):
        yield check_trot(checkup)
