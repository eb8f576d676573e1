import pytest
from private_network import NoNamespaceError, private_network


@pytest.fixture(autouse=True, scope="module")
def network():
    """Every test in this folder runs with nothing but loopback."""
    try:
        with private_network():
            yield
    except NoNamespaceError as error:
        pytest.skip(str(error))
