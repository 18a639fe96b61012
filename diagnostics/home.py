"""Where rigcheck keeps its data."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    chosen = os.environ.get("RIGCHECK_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("rigcheck", appauthor=False)
