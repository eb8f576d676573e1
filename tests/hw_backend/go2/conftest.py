from contextlib import ExitStack

import pytest
from private_network import NoNamespaceError, private_network


@pytest.fixture(autouse=True)
def network():
    """Every test in this folder runs with nothing but loopback."""
    try:
        with private_network():
            yield
    except NoNamespaceError as error:
        pytest.skip(str(error))


@pytest.fixture
def make_bench(network, monkeypatch, tmp_path):
    from go2_bench import CLOCKED_MODULES, Bench

    with ExitStack() as stack:

        def make(**options):
            bench = Bench(stack, tmp_path, **options)
            for module in CLOCKED_MODULES:
                monkeypatch.setattr(f"visloco.{module}.time", bench)
            return bench

        yield make
