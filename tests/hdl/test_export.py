import subprocess
import sys

import numpy as np
import pytest

import vibzip
from vibzip.host.toolchain.exporting import export, stream
from vibzip.model import synthetic
from vibzip.model.format1 import generic
from vibzip.sim.verilator import run_sources, verilator_folder

TOP = """
module top(input aclk, aresetn, s_axis_tvalid, s_axis_tlast, m_axis_tready,
  input [15:0] s_axis_tdata, output s_axis_tready, m_axis_tvalid, m_axis_tlast,
  output [7:0] m_axis_tdata);
  vibzip_encoder encoder(.*);
endmodule
"""


def run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def test_an_export_speaks_axi_and_what_it_sends_decodes(tmp_path):
    options = {"rate": 128, "prd": 5, "bitrate": None, "channels": 2, "packet": 64}
    model, capture = generic.mdct(64), tmp_path / "capture.bin"
    exported = export(tmp_path, model=model, **options)
    lint = run(tmp_path, verilator_folder() / "verilator", "--lint-only", "-Wall", exported.verilog)
    assert (lint.returncode, lint.stderr) == (0, "")

    # One segment ends by itself, one at a tlast within a row, and ten more bring a second record.
    counts = np.zeros((168, 2), np.int16)
    counts[:158] = np.column_stack([3000 * synthetic.gearbox(158, seed) for seed in (1, 2)])
    lasts = np.zeros(counts.shape, bool)
    lasts[157, 0] = lasts[158:, 1] = True
    runs = [part.tolist() for part in np.split(counts.ravel(), np.flatnonzero(lasts)[:-1] + 1)]
    packets = stream(model, **options).packets(counts, lasts)
    assert max(map(len, packets)) == 64

    (tmp_path / "top.sv").write_text(TOP)
    sources, expected = [exported.verilog, tmp_path / "top.sv"], [p.hex() for p in packets]
    settings = {"runs": runs, "packets": expected, "capture": str(capture)}
    run_sources(sources, "axi", tmp_path, options=["-CFLAGS", "-O0"], **settings)
    decoded = vibzip.decode(capture, model=tmp_path / "encoder.vibm")
    assert (decoded.rate, decoded.samples.shape) == (128, counts.shape)
    assert np.linalg.norm(decoded.samples - counts) < 0.06 * np.linalg.norm(counts)

    # A listener that misses the first record is served by the second.
    capture.write_bytes(capture.read_bytes()[10:])
    assert np.array_equal(vibzip.decode(capture).samples, decoded.samples)


def test_the_exported_bench_passes_and_can_fail(tmp_path):
    export(tmp_path, codec="aedcst", rate=512, bitrate=9000, channels=1)
    sources = ["-Wall", "vibzip_encoder.v", "vibzip_encoder_tb.v"]
    make = f"CXX=c++ LINK=c++ AR=ar OPT_FAST=-O0 OPT_GLOBAL=-O0 PYTHON3={sys.executable}"
    built = run(
        tmp_path, verilator_folder() / "verilator", "--binary", *sources, "-MAKEFLAGS", make
    )
    assert built.returncode == 0, built.stderr
    bench = tmp_path / "obj_dir/Vvibzip_encoder"
    assert run(tmp_path, bench).stdout.startswith("PASS: 85 samples")

    words = (tmp_path / "expected.hex").read_text().split()
    (tmp_path / "expected.hex").write_text("\n".join([*words[:9], "1ff", *words[10:]]))
    failed = run(tmp_path, bench)
    assert failed.returncode and "FAIL: byte 9" in failed.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"codec": "raw"}, "export writes mdct or the tuned aedcst"),
        ({"codec": "cs"}, "export writes mdct or the tuned aedcst"),
        ({"rate": None}, "--rate"),
        ({"rate": float("nan")}, "rate must be above zero"),
        ({"channels": 17}, "--channels"),
        ({"packet": 20}, "--packet"),
        ({"prd": 0}, "--prd"),
        ({"bitrate": 100}, "--bitrate"),
        ({"family": "xc7"}, "--family is ice40 or ecp5"),
        ({"family": "ice40", "channels": 8}, "would not fit"),
    ],
)
def test_what_cannot_be_exported_is_refused(options, message, tmp_path):
    with pytest.raises(vibzip.InputError, match=message):
        export(tmp_path / "out", **{"rate": 26_667, **options})
    assert not (tmp_path / "out").exists()


def test_a_projects_own_readme_is_safe(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(vibzip.InputError, match="would be lost"):
        export(tmp_path, rate=26_667)
