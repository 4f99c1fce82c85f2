import pytest


@pytest.fixture(
    params=[
        pytest.param(False, id="short"),
        pytest.param(True, id="full", marks=[pytest.mark.stress, pytest.mark.timeout(3000)]),
    ]
)
def full(request):
    """Runs a test twice: short with the other tests, and at full size under the marker `stress`."""
    return request.param
