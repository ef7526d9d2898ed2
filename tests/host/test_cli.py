import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vibzip
from vibzip.host.cli import main
from vibzip.host.container import container
from vibzip.host.encoding import papers
from vibzip.model.metrics import prdn


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, model, signal):
    """Runs a command line in a folder that holds x.npy, its model m, x.vibz and x.wire."""
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", signal)
    vibzip.save_model(model, "m")
    vibzip.encode(signal, "x.vibz", model=model, rate=12_800, wire="x.wire")

    def run(line):
        code = main(line.split())
        return code, *capsys.readouterr()

    return run


def test_train_encode_info_decode(run, signal):
    assert run("train x.npy --recipe paper --channel 1 -o new")[0] == 0
    code, out, err = run("encode x.npy --rate 12800 --channel 2 --model new -o y.vibz --json")
    assert (code, err) == (0, "")
    encoded, info = json.loads(out), json.loads(run("info y.vibz --json")[1])
    assert set(encoded["paper"]) == {"cr", "prd", "prdn", "rms", "qs"}
    assert info.items() <= encoded.items()
    expected = {"samples": 32_000, "channels": 1, "rate": 12_800, "codec": "aedcst", "gaps": []}
    assert expected.items() <= info.items()
    assert 2 * 4000 < info["payload_bytes"] < info["wire_bytes"] < 5 * 4000
    assert run("decode y.vibz -o y.npy")[0] == 0
    assert np.load("y.npy").shape == (32_000,)
    assert prdn(signal[:, 1], np.load("y.npy")) == pytest.approx(info["prd"], rel=1e-5)


def make_bad_files(model):
    Path("empty.npy").touch()
    np.save("inf.npy", [1.0, np.inf, 2.0])
    np.save("nan.npy", [np.nan, np.nan])
    np.save("short.npy", np.arange(100.0))
    np.save("wide.npy", np.ones((100, 17)))
    np.save("huge.npy", [1e200, 0])
    vibzip.save_model(replace(model, shift=3), "other")
    Path("cut-model").write_bytes(Path("m").read_bytes()[:-1])
    Path("stub.vibz").write_bytes(Path("x.vibz").read_bytes()[:20_000])
    whole = Path("x.vibz").read_bytes()
    Path("cut.vibz").write_bytes(whole[: list(container.entries(whole))[-3].extent.stop - 4])
    Path("newer.vibz").write_bytes(Path("x.vibz").read_bytes().replace(b"\r\n\2", b"\r\n\3", 1))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("encode empty.npy --rate 1 --model m", "empty"),
        ("encode inf.npy --rate 1 --model m", "inf at sample 1"),
        ("encode nan.npy --rate 1 --model m", "every sample is NaN"),
        ("encode x.npy --rate 1 --codec raw", "not whole counts of 24 bits"),
        ("encode huge.npy --rate 1 --model m", "beyond"),
        ("encode wide.npy --rate 1 --model m", "1 to 16"),
        ("encode absent.npy --rate 1 --model m", "absent.npy"),
        ("encode x.npy --model m", "--rate"),
        ("encode x.npy --rate 1 --model m --prd 9", "fixed by training"),
        ("encode x.npy --rate 1 --model x.npy", "named twice"),
        ("encode x.npy --rate 1 --model nan.npy", "not a vibzip model"),
        ("encode x.npy --rate 1 --model cut-model", "cut or damaged"),
        ("encode x.npy --rate 1 --model m --packet 19", "20 to 256"),
        ("encode x.npy --rate 1 --model m --wire good", "named twice"),
        ("encode x.npy --rate 1 --model m --device ./no-such-port", "cannot open"),
        ("encode x.npy --rate 1 --model m --wire nan.npy", "looks like a recording"),
        ("train x.npy --block 32", "--block for mdct is one of"),
        ("train x.npy --codec cs --block 31", "32 to 256"),
        ("train x.npy --codec cs --measurements 33", "1 to the block's 32"),
        ("train x.npy --codec cs --measurements 0", "1 to the block's 32"),
        ("train x.npy --codec cs --recipe paper --matrix learned", "its own recovery"),
        ("train x.npy --codec cs --dictionary wavelet-packet --block 33", "even --block"),
        ("train x.npy --codec cs --block 256 --board icebreaker", "holds 28 measurements"),
        ("train short.npy --codec cs --block 100", "need at least 2000"),
        ("train short.npy", "too little data"),
        ("train inf.npy", "inf at sample 1"),
        ("train nan.npy", "every sample is NaN"),
        ("train x.npy --recipe paper --xi 1", "between 0 and 1"),
        ("decode empty.npy", "empty"),
        ("decode x.npy", "neither a .vibz file nor a capture"),
        ("decode m", "is a model"),
        ("decode x.wire", "give --model"),
        ("decode x.wire --model other", "wrong model"),
        ("decode x.vibz --model other", "wrong model"),
        ("decode stub.vibz", "cut short"),
        ("decode cut.vibz", "cut short"),
        ("decode newer.vibz", "upgrade"),
        ("decode x.vibz --start 9", "no samples"),
        ("build --board arty", "icebreaker"),
        ("build --board icebreaker --channels 9", "1 to 8"),
    ],
)
def test_bad_input_names_the_cause_and_replaces_nothing(run, model, line, cause):
    make_bad_files(model)
    good = Path("good.npy" if line.startswith("decode") else "good")
    good.write_bytes(b"good")
    before = set(Path().iterdir())
    code, out, err = run(f"{line} -o {good}")
    assert code != 0
    assert out == ""
    assert cause in err
    assert len(err.splitlines()) <= 2
    assert good.read_bytes() == b"good"
    assert set(Path().iterdir()) == before


def test_a_cut_file_decodes_to_a_new_name_with_its_gaps_listed(run, model):
    make_bad_files(model)
    code, _, err = run("decode cut.vibz -o y.npy")
    assert code == 0
    assert "cut short: 12800 samples are missing" in err
    gaps = json.loads(run("info cut.vibz --json")[1])["gaps"]
    assert gaps == [{"channel": n, "start": 25_600, "stop": 32_000} for n in (1, 2)]
    assert np.isnan(np.load("y.npy")).sum(axis=0).tolist() == [6400, 6400]


def test_a_slice_keeps_its_times_and_a_replaced_file_its_mode(run):
    Path("y.csv").touch(mode=0o600)
    assert run("decode x.vibz --start 2 -o y.csv")[0] == 0
    assert np.loadtxt("y.csv", delimiter=",", skiprows=1)[0, 0] == 2
    assert Path("y.csv").stat().st_mode & 0o777 == 0o600


def test_an_interrupt_leaves_nothing_behind(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = set(Path().iterdir())
    monkeypatch.setattr(papers, "to_counts", interrupt)
    assert run("encode x.npy --rate 100 --model m -o y.vibz --wire y.wire")[0] == 130
    assert set(Path().iterdir()) == before


def without(modules, *arguments, cwd=None):
    """Run the command line in a Python in which those modules cannot be imported."""
    program = f"""
import runpy
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in {modules!r} else find(name, *rest)
runpy.run_module("vibzip", run_name="__main__")
"""
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


def test_the_demo_needs_only_the_base_install(tmp_path):
    result = without(["torch", "cocotb", "rattler", "amaranth_boards"], "demo", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "bits per sample" in result.stdout
    assert "PRD" in result.stdout
    assert (tmp_path / "demo/demo.png").read_bytes().startswith(b"\x89PNG")


def test_each_command_loads_only_what_it_needs(run):
    assert "decode" in without(["numpy"], "--help").stdout
    heavy = ["torch", "amaranth", "scipy", "pandas"]
    for line in ("encode x.npy --rate 100 --model m -o y.vibz", "decode x.vibz -o y.npy"):
        assert without(heavy, *line.split()).returncode == 0
    assert "[train] extra" in without(["torch"], "train", "x.npy", "--recipe=paper", "-on").stderr
    assert (
        "[build] extra" in without(["amaranth_boards"], "build", "--board=icebreaker", "-ob").stderr
    )
