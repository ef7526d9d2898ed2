"""The folders depend on each other in one direction, and the integer model on nothing heavy."""

import ast
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["model", "constraints", "hdl", "sim", "host"]
"""Each may import those before it. The API in the root comes after them all."""
NOT_INSTALLED = {"bench", "tests"}
NETWORK = "vibzip.model.codecs.network"


class Import(NamedTuple):
    module: str
    at_once: bool
    """As the file is loaded: in no function, and not only for type checking."""


def read_sources():
    """The text of each installed file, by its path."""
    paths = [*ROOT.glob("*.py"), *(p for layer in LAYERS for p in (ROOT / layer).rglob("*.py"))]
    return {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in paths}


def module_of(path):
    return ".".join(["vibzip", *Path(path).with_suffix("").parts]).removesuffix(".__init__")


def package_of(path):
    return ".".join(["vibzip", *Path(path).parent.parts])


def imports_in(node, package, modules, at_once=True):
    if isinstance(node, ast.Import):
        yield from (Import(alias.name, at_once) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            inner = f"{source}.{alias.name}"
            yield Import(inner if inner in modules else source, at_once)
    deferred = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or (
        isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    )
    for child in ast.iter_child_nodes(node):
        yield from imports_in(child, package, modules, at_once and not deferred)


def folder_of(module):
    return module.removeprefix("vibzip.").partition(".")[0]


def rank(module):
    layer = folder_of(module)
    return LAYERS.index(layer) if layer in LAYERS else len(LAYERS)


def objection(importer, imported):
    library = imported.partition(".")[0]
    # The command line is a caller of the API like any other.
    calls_api = imported == "vibzip" and importer.startswith("vibzip.host.cli.")
    needs_torch = library == "torch" or imported == NETWORK
    heavy = library.startswith("amaranth") or (needs_torch and importer != NETWORK)
    if folder_of(imported) in NOT_INSTALLED:
        return "is not installed"
    if library == "vibzip" and rank(imported) > rank(importer) and not calls_api:
        return "is of a later layer"
    if heavy and folder_of(importer) == "model":
        return "is too heavy for the integer model"
    return None


def faults(sources):
    modules, graph, found = set(map(module_of, sources)), {}, []
    for path, text in sources.items():
        module, imports = module_of(path), [*imports_in(ast.parse(text), package_of(path), modules)]
        graph[module] = {each.module for each in imports if each.at_once}
        for imported, _ in imports:
            if why := objection(module, imported):
                found.append(f"{path}: {imported} {why}")
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        found.append(f"a cycle: {' < '.join(error.args[1])}")
    return found


def test_imports_keep_to_the_layers():
    sources = read_sources()
    assert {path.partition("/")[0] for path in sources} >= set(LAYERS)
    assert faults(sources) == []


def test_every_folder_of_code_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    assert set(listed["packages"]) == set(map(package_of, read_sources()))


SOUND = {
    "__init__.py": "if TYPE_CHECKING:\n    from vibzip.host.reader import decode",
    "model/codec.py": "import numpy",
    "model/codecs/network.py": "import torch",
    "sim/__init__.py": "",
    "sim/runtime/board.py": "from vibzip.model import codec",
    "host/__init__.py": "",
    "host/reader.py": "from vibzip.host import files",
    "host/files.py": "import vibzip.sim.runtime.board\ndef later():\n    import vibzip.host.reader",
    "host/cli/verbs.py": "import vibzip",
}


@pytest.mark.parametrize(
    ("path", "planted", "fault"),
    [
        ("sim/runtime/board.py", "import vibzip.host.files", "later layer"),
        ("sim/runtime/board.py", "def run():\n    from vibzip import host", "later layer"),
        (
            "sim/runtime/board.py",
            "if TYPE_CHECKING:\n    from ...host import reader",
            "later layer",
        ),
        ("model/codec.py", "from vibzip import decode", "later layer"),
        ("host/reader.py", "from bench.peers import SZ3", "not installed"),
        ("host/reader.py", "from vibzip.tests.conftest import model", "not installed"),
        ("model/codec.py", "def train():\n    from torch import nn", "too heavy"),
        ("model/codec.py", "from vibzip.model.codecs import network", "too heavy"),
        ("model/codecs/network.py", "from amaranth.lib import wiring", "too heavy"),
        ("host/files.py", "from vibzip.host.reader import decode", "a cycle"),
    ],
)
def test_a_planted_violation_is_caught(path, planted, fault):
    assert faults(SOUND) == []
    assert any(fault in found for found in faults(SOUND | {path: f"{SOUND[path]}\n{planted}"}))
