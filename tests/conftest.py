import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    folder = Path(os.environ.get("VIBZIP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public recordings are not here; set VIBZIP_DATA to their folder")
    return folder
