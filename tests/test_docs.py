"""The examples in the docs are true."""

import re
from pathlib import Path

import numpy as np
import pytest

import vibzip
from vibzip.host.cli import grammar
from vibzip.host.codecs import hybrid
from vibzip.host.container import container
from vibzip.model import synthetic
from vibzip.model.codecs import raw, rle
from vibzip.model.format1.codecs import read_entry
from vibzip.model.metrics import prdn
from vibzip.model.stream import node, packets
from vibzip.model.stream.binary_scaling import to_binary_counts
from vibzip.model.stream.scaling import Scaling
from vibzip.model.stream.segments import Packed
from vibzip.sim.stimuli import AEDCST

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FOLDERS = ("model", "constraints", "hdl", "sim", "host", "bench", "tests", "docs", ".ci")
MADE_BY_A_RUN = ("build/",)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def code_in(text):
    """What is in backticks, and the lines that are indented as commands."""
    text = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    return " ".join(re.findall(r"`([^`]+)`", text) + re.findall(r"^ {4,}(.*)", text, re.MULTILINE))


def missing_paths(text):
    """A path starts in one of our folders, or looks like a folder or a source file."""
    return [
        word
        for word in re.findall(r"[\w./-]+", code_in(text))
        if word.startswith(tuple(f"{folder}/" for folder in FOLDERS))
        or re.fullmatch(r"\w[\w/]*(/|\.py|\.cc|\.sh)", word)
        if not word.startswith(MADE_BY_A_RUN) and not (ROOT / word).exists()
    ]


def worked_examples(page):
    return [
        bytes.fromhex("".join(line.split("   ")[0] for line in block.splitlines()))
        for block in blocks(page, "hex")
    ]


def test_the_worked_examples_of_format_2(tmp_path):
    """They are decoded and not made again, since an encoder's choices may change."""
    capture, file = tmp_path / "capture", tmp_path / "file"
    for path, data in zip((capture, file), worked_examples("docs/formats.md"), strict=True):
        path.write_bytes(data)
    with pytest.warns(vibzip.VibzipWarning, match="none of these samples is lost"):
        decoded = vibzip.decode(capture)
    assert (decoded.samples[:, 0].tolist(), decoded.rate) == ([0.5, -(2.0**-15), -1], 1000)

    with vibzip.open(file) as reader:
        samples, info = reader.read().samples[:, 0], reader.info
    original = np.rint(7 + 100 * np.cos(5.5 * np.pi * (np.arange(64) + 0.5) / 64))
    assert samples[:4] == pytest.approx([107.45, 100.45, 86.94, 67.91], abs=0.005)
    assert prdn(original, samples) < 5
    assert (info.damage, info.wire_bytes, info.peak) == (None, 148, (107,))
    assert info.mean == pytest.approx([original.mean()])


def test_the_worked_examples_of_format_1():
    wire, stored, raw_wire = worked_examples("docs/format1.md")
    levels = np.zeros((1, 64), np.int16)
    levels[0, [0, 2, 10]] = 5, -1, 100
    tokens, _ = rle.pack(levels, np.array([False]))
    packed = Packed(tokens, np.arange(len(tokens)))
    (body,) = node.frame([Scaling(1.0, 36, 3e7).to_bytes()], [packed], 160, 70, 239)
    assert packets.seal(body).hex(" ") == wire.hex(" ")

    # Another zlib may choose other Huffman codes, so the entry is read and not written.
    (found,) = container.entries(container.signature(container.RECORDING_MAGIC) + stored)
    *place, content = read_entry(found.content, AEDCST)
    scaling, code = Scaling.split(content[2:])
    assert (place, scaling) == ([0, 160, 70], (1.0, 36, 3e7))
    assert np.array_equal(hybrid.decode(code, 64), levels[0])

    counts, scaling, _ = to_binary_counts(np.array([0.5, -(2.0**-15), -1]))
    (body,) = node.frame([scaling.to_bytes()], raw.pack(counts[:, None]), 160, 3, 239)
    assert packets.seal(body).hex(" ") == raw_wire.hex(" ")


def test_the_python_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("gearbox.csv", synthetic.gearbox(64_000), header="a1", comments="")
    scope = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, scope)
    assert scope["decoded"].samples.shape == (64_000, 1)
    assert scope["part"].samples.shape == (6400, 1)
    assert scope["verdict"].passed
    assert scope["small"].bits_per_sample < scope["info"].bits_per_sample / 2
    assert 16 < scope["small"].prd < 17.1


@each_page
def test_every_command_shown_in_full_is_one_that_vibzip_takes(page):
    shown = re.findall(r"^ {4,}vibzip ([^#\n]*)", page.read_text(), re.MULTILINE)
    for line in shown:
        if "[" not in line:
            assert grammar.parse(line.split()).verb == line.split()[0]


@each_page
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert linked == {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}


@each_page
def test_every_path_that_is_named_exists(page):
    assert missing_paths(page.read_text()) == []


def test_a_planted_path_is_caught():
    text = (
        "`hdl/dsp/tanh.py`, `hdl/gone`, `gone/`, `tanh.py`, `in/s`\n\n    pytest tests/gone.py -k x"
    )
    assert missing_paths(text) == ["hdl/gone", "gone/", "tanh.py", "tests/gone.py"]


@each_page
def test_every_module_shown_as_a_command_is_a_program(page):
    for module in re.findall(r"python -m ([\w.]+)", code_in(page.read_text())):
        path = ROOT / module.removeprefix("vibzip.").replace(".", "/")
        program = path / "__main__.py" if path.is_dir() else path.with_suffix(".py")
        assert program.exists(), module
        assert '__name__ == "__main__"' in program.read_text(), module
