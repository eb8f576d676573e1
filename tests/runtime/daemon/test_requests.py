import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visloco.runtime.bus import wire
from visloco.runtime.daemon.requests import MAX_REQUESTS_A_SECOND, Request, RequestFilter, parse
from visloco.runtime.errors import VislocoError

WALK = {"id": 5, "verb": "walk", "client": "a", "run": "this", "clock_s": 100.0, "speed_mps": 0.3}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(st.text(), values, max_size=2),
    max_leaves=3,
)
DAMAGED = st.one_of(
    st.binary(max_size=40),
    VALUES.map(msgpack.packb),
    st.dictionaries(st.sampled_from([*Request.model_fields, "version", b"id", "x"]), VALUES, max_size=2).map(
        lambda damage: wire.pack(WALK | damage)
    ),
    st.integers(0, 80).map(lambda length: wire.pack(WALK)[:length]),
)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(DAMAGED)
def test_any_message_is_refused_or_within_limits(packed):
    try:
        request = parse([packed])
    except VislocoError as error:
        refusal = wire.unpack(wire.pack({"error": str(error)}))["error"]
        assert refusal.count("\n") == 0
    else:
        assert abs(request.speed_mps or 0) <= 1
        assert abs(request.turn_radps) <= 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [({}, "repeat"), ({"id": 6, "run": "last"}, "another run"), ({"id": 6, "clock_s": 99.0}, "to arrive")],
)
def test_a_motion_is_never_doubled_late_or_from_another_run(change, reason):
    request_filter = RequestFilter("this")
    request_filter.check_fresh(Request(**WALK), 100.1)
    with pytest.raises(VislocoError, match=reason):
        request_filter.check_fresh(Request(**WALK | change), 100.2)


def test_a_flood_counts_against_its_sender_alone():
    request_filter = RequestFilter("this")
    assert sum(not request_filter.flooding(b"loud", 100.5) for _ in range(1000)) == MAX_REQUESTS_A_SECOND
    assert not request_filter.flooding(b"quiet", 100.5)
    assert not request_filter.flooding(b"loud", 101.5)
