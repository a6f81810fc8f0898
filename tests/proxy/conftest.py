import sys

import pytest
from small_models import write_noise_model


@pytest.fixture(scope="session")
def proxy_command(tmp_path_factory):
    """Its model blocks nothing, so the rules alone decide."""
    model = write_noise_model(tmp_path_factory.mktemp("model"))
    return [sys.executable, "-m", "dokima", "mcp", "--model", str(model)]
