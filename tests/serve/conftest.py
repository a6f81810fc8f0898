import pytest
from serving import serving
from small_models import write_noise_model


@pytest.fixture(scope="session")
def noise_model(tmp_path_factory):
    return write_noise_model(tmp_path_factory.mktemp("noise"))


@pytest.fixture(scope="session")
def server(noise_model):
    """Only rules block here, and the threshold tells which channel a text was read on."""
    with serving("--model", noise_model) as running:
        yield running


@pytest.fixture(scope="session")
def shipped():
    with serving() as running:
        yield running
