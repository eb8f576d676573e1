"""What the links to all robots share: the pace, the brake that latches, and the report."""
