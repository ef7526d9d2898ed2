"""Runs a cocotb bench on a component, under a Verilator that is fetched if need be."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from vibzip.hdl.flow.tools import convert
from vibzip.model.errors import ToolError
from vibzip.sim.probes import Probed
from vibzip.sim.runtime.compiled import cache_folder
from vibzip.sim.stimuli import SETTINGS

OLDEST = (5, 36)
"""What cocotb 2.1 needs, and newer than most distributions have."""
COVERAGE = "VIBZIP_COVERAGE"
"""The environment variable that names a folder for `run_bench` to leave its coverage in."""

_BUILD_OPTIONS = [
    # Amaranth extends and truncates on purpose, leaves unreachable states out, and has signals of
    # no bits at all.
    *("-Wno-WIDTH", "-Wno-CASEINCOMPLETE", "-Wno-ASCRANGE"),
    # A word that is never initialised must not pass for a zero.
    *("--x-initial", "unique", "--x-assign", "unique"),
]
# conda-forge's build names its own compilers, which are not installed with it. Benches are short,
# so a quick compile beats a quick model. Verilator's library, which every edge of the clock goes
# through, is compiled only once.
_MAKE_VARIABLES = "CXX=c++ LINK=c++ AR=ar OPT_FAST=-O1 OPT_GLOBAL=-O2"
# By default cocotb rewrites the assertions of all that a bench imports, numpy and numba included.
_ENVIRONMENT = {"COCOTB_REWRITE_ASSERTION_FILES": "*/benches/*.py"}
_WANTED = r"verilator|perl|.*jemalloc.*|lib(?!.*devel|python|sanitizer).*"

_runs = Counter[str]()
"""Of each test, since one may run several benches."""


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


@cache
def _runtime_folder() -> Path:
    """Verilator's own library is the same for every design, and most of a small design's build."""
    programs = verilator_folder() / "verilator", "c++"
    versions = b"".join(subprocess.check_output([each, "--version"]) for each in programs)
    digest = hashlib.sha256(versions + _MAKE_VARIABLES.encode()).hexdigest()[:16]
    (folder := cache_folder() / f"verilated-{digest}").mkdir(exist_ok=True)
    return folder


def _lend_runtime(build: Path) -> None:
    for kept in _runtime_folder().glob("*.o"):
        # make would rebuild whatever is older than the makefile, which is yet to be written.
        os.utime(shutil.copy(kept, build), (time.time() + 3600,) * 2)


def _keep_runtime(build: Path) -> None:
    for built in build.glob("verilated*.o"):
        if not (kept := _runtime_folder() / built.name).exists():
            # Moved into place whole, so that another process never links half of it.
            Path(shutil.copy(built, kept.with_suffix(f".{os.getpid()}"))).replace(kept)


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
        if COVERAGE in os.environ:
            _run_probed(Probed(component), bench, Path(work), tests, settings)
        else:
            sources = [write_verilog(component, Path(work))]
            run_sources(sources, bench, Path(work), tests=tests, **settings)


def _run_probed(
    design: Probed, bench: str, work: Path, tests: Sequence[str] | None, settings: dict[str, Any]
) -> None:
    # Garbage at the start would count as toggles.
    options = ["--coverage-toggle", "--x-initial", "0", "--x-assign", "0", "-Wno-fatal"]
    visible, sources = design.write_verilog(work), [work / "top.v"]
    run_sources(sources, bench, work, options=options, visible=visible, tests=tests, **settings)
    test = re.sub(r"\W+", "-", os.environ.get("PYTEST_CURRENT_TEST", bench))
    _runs[test] += 1
    findings = list(design.findings(work / "coverage.dat").items())
    Path(os.environ[COVERAGE], f"{test}{_runs[test]}.json").write_text(json.dumps(findings))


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
    _lend_runtime(build)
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
        if "-CFLAGS" not in options:  # which would pass on to every later bench
            _keep_runtime(build)
        results = runner.test(
            f"vibzip.sim.benches.{bench}",
            hdl_toplevel="top",
            test_filter=rf"\.({'|'.join(tests)})(/.*)?$" if tests else None,
            seed=0,
            plusargs=["+verilator+rand+reset+2", "+verilator+seed+1"],
            extra_env={SETTINGS: json.dumps(settings), **_ENVIRONMENT},
            test_dir=work,
        )
    ran, failed = get_results(results)
    if failed or not ran:
        raise AssertionError(f"{failed} of {ran} tests of the {bench} bench failed")


if __name__ == "__main__":
    print(f"Verilator is in {verilator_folder()}")
