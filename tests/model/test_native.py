"""What is asked of numba's insides, which a new release of it may change."""

import os
import subprocess
import sys

PROGRAM = """
from vibzip.model.jit.native import entry, on_compiling

@entry
def double(value):
    return 2 * value

with on_compiling(lambda: print("compiling")):
    print(double(21))
"""


def run(script, cache):
    folders = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), str(cache))
    command = [sys.executable, "-P", script]
    return subprocess.check_output(command, env=os.environ | folders, text=True).split()


def test_an_entry_is_compiled_once(tmp_path):
    (script := tmp_path / "double.py").write_text(PROGRAM)
    assert [run(script, tmp_path) for _ in range(2)] == [["compiling", "42"], ["42"]]


def test_an_entry_runs_where_nothing_can_be_kept(tmp_path):
    """A file in each folder's place refuses even root."""
    (script := tmp_path / "double.py").write_text(PROGRAM)
    (blocked := tmp_path / "__pycache__").touch()
    assert run(script, blocked) == ["compiling", "42"]
