"""Runs a cocotb bench on a component, under a Verilator that is fetched if need be."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from vibzip.hdl.tools import convert
from vibzip.model.errors import ToolError
from vibzip.sim.compiled import cache_folder
from vibzip.sim.stimuli import SETTINGS

OLDEST = (5, 36)
"""What cocotb 2.1 needs, and newer than most distributions have."""

_BUILD_OPTIONS = [
    # Amaranth extends and truncates on purpose, leaves unreachable states out, and has signals of
    # no bits at all.
    *("-Wno-WIDTH", "-Wno-CASEINCOMPLETE", "-Wno-ASCRANGE"),
    # A word that is never initialised must not pass for a zero.
    *("--x-initial", "unique"),
]
# conda-forge's build names its own compilers, which are not installed with it. Benches spend their
# time in Python, so a quick compile beats a quick model.
_MAKE_VARIABLES = "CXX=c++ LINK=c++ AR=ar OPT_FAST=-O1 OPT_GLOBAL=-O0"
_WANTED = r"verilator|perl|.*jemalloc.*|lib(?!.*devel|python|sanitizer).*"

_runtime_objects: dict[str, bytes] = {}
"""Verilator's own library is the same for every design, and most of a small design's build."""


def _is_recent(program: str | Path | None) -> bool:
    if not program or not Path(program).exists():
        return False
    text = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    version = re.match(r"Verilator (\d+)\.(\d+)", text)
    return version is not None and tuple(map(int, version.groups())) >= OLDEST


@cache
def verilator_folder() -> Path:
    """Where a recent Verilator is: on the path, or else installed from conda-forge once."""
    if _is_recent(found := shutil.which("verilator")):
        return Path(str(found)).parent
    prefix = cache_folder() / "verilator"
    if not _is_recent(prefix / "bin/verilator"):
        asyncio.run(_install(prefix))
    return prefix / "bin"


async def _install(prefix: Path) -> None:
    import rattler

    try:
        specification = "verilator >={}.{:03}".format(*OLDEST)
        packages = await rattler.solve(
            ["conda-forge"], [specification], virtual_packages=rattler.VirtualPackage.detect()
        )
        # Its other dependencies are a gigabyte of compilers and a Python, which the machine has.
        packages = [p for p in packages if re.fullmatch(_WANTED, p.name.normalized)]
        await rattler.install(packages, target_prefix=prefix, show_progress=False)
    except Exception as error:  # rattler's exceptions share no base
        raise ToolError(f"cannot fetch Verilator ({error}); install 5.036 or later") from error


def write_verilog(component: Any, work: Path, platform: Any = None) -> Path:
    # Without -nomux and -norom, Yosys would turn readable case statements into gates.
    convert(
        component,
        "proc -nomux -norom; memory_collect; write_verilog -norename top.v",
        work,
        platform,
    )
    return work / "top.v"


def run_bench(
    component: Any, bench: str, *, tests: Sequence[str] | None = None, **settings: Any
) -> None:
    """Run the cocotb tests of `vibzip.sim.benches.<bench>`; raise AssertionError if any fails."""
    with tempfile.TemporaryDirectory(prefix="vibzip-bench-") as work:
        sources = [write_verilog(component, Path(work))]
        run_sources(sources, bench, Path(work), tests=tests, **settings)


def run_sources(
    sources: Sequence[Path],
    bench: str,
    work: Path,
    *,
    options: Sequence[str] = (),
    visible: Sequence[str] = ("*",),
    tests: Sequence[str] | None = None,
    **settings: Any,
) -> None:
    """The same, on Verilog whose top module is `top`, of which the bench sees `visible` signals."""
    # cocotb would make every signal of every module visible, which stops Verilator optimising.
    rules = (f'public_flat_rw -module "top" -var "{name}"\n' for name in visible)
    (work / "visible.vlt").write_text("`verilator_config\n" + "".join(rules))
    path = f"{verilator_folder()}{os.pathsep}{os.environ['PATH']}"
    build = work / "build"
    build.mkdir()
    for name, content in _runtime_objects.items():
        (build / name).write_bytes(content)
        # make would rebuild whatever is older than the makefile, which is yet to be written.
        os.utime(build / name, (time.time() + 3600,) * 2)
    variables = f"{_MAKE_VARIABLES} PYTHON3={sys.executable}"
    with mock.patch.dict(os.environ, PATH=path, MAKEFLAGS=variables):
        # Under pytest, cocotb would exit on a failure instead of reporting it.
        os.environ.pop("PYTEST_CURRENT_TEST", None)
        runner = get_runner("verilator")
        runner.build(
            sources=sources,
            hdl_toplevel="top",
            build_args=[
                *_BUILD_OPTIONS,
                "--no-public-flat-rw",
                str(work / "visible.vlt"),
                *options,
            ],
            build_dir=build,
            timescale=("1ns", "1ps"),
        )
        _runtime_objects.update({o.name: o.read_bytes() for o in build.glob("verilated*.o")})
        results = runner.test(
            f"vibzip.sim.benches.{bench}",
            hdl_toplevel="top",
            testcase=tests,
            seed=0,
            plusargs=["+verilator+rand+reset+2", "+verilator+seed+1"],
            extra_env={SETTINGS: json.dumps(settings)},
            test_dir=work,
        )
    ran, failed = get_results(results)
    if failed or not ran:
        raise AssertionError(f"{failed} of {ran} tests of the {bench} bench failed")


if __name__ == "__main__":
    print(f"Verilator is in {verilator_folder()}")
