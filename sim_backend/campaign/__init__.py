"""The fault campaign, which brings faults upon real daemons."""
