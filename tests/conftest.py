import os
from pathlib import Path

import numpy as np
import pytest

from vibzip.host.gearbox import gearbox_model
from vibzip.model import synthetic


@pytest.fixture(scope="session")
def optional_data_dir():
    folder = Path(os.environ.get("VIBZIP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    return folder if folder.is_dir() else None


@pytest.fixture(scope="session")
def data_dir(optional_data_dir):
    if optional_data_dir is None:
        pytest.skip("the public recordings are not here; set VIBZIP_DATA to their folder")
    return optional_data_dir


@pytest.fixture(scope="session")
def model():
    return gearbox_model()


@pytest.fixture(scope="session")
def signal():
    """Two and a half segments of two channels, which `model` has not seen."""
    return np.stack([synthetic.gearbox(32_000, seed) for seed in (5, 6)], axis=1)
