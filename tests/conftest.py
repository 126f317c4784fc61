from pathlib import Path

import pandas as pd
import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_table():
    """Read one of the real tables, or skip where the data folder is absent."""

    def read(name):
        if not (DATA / name).exists():
            pytest.skip(f"needs {name} in ../shared/data")
        return pd.read_csv(DATA / name)

    return read
