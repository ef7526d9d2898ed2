"""UFF and LVM files, which analysers and LabVIEW write as text."""

import numpy as np
import pytest
import pyuff

from vibzip.host.formats.clock import rate_from_step
from vibzip.host.formats.reading import read
from vibzip.model.errors import InputError

X, Y = np.random.default_rng(1).normal(size=(2, 50)).round(4)
T = np.arange(50) / 5120


@pytest.mark.parametrize(
    ("step", "rate"),
    [
        ("0.000977", 1024),
        ("0.000195", 5120),
        ("0.000250", 4000),
        ("0.000083", 12000),
        ("1.52588E-05", 65536),
        ("2.08333E-05", 48000),
        ("0.000020", None),  # 50,000 or 51,200 Hz
        ("0", None),
    ],
)
def test_a_rounded_step(step, rate):
    assert rate_from_step(step, "s") == rate


def save_uff(path, *functions):
    common = {"type": 58, "func_type": 1, "x": T, "abscissa_spacing": 1, "rsp_node": 7}
    common |= {"rsp_dir": 3, "ref_node": 0, "ref_dir": 0, "orddenom_spec_data_type": 0}
    pyuff.UFF(str(path)).write_sets([common | function for function in functions])


@pytest.mark.parametrize("form", [{}, {"binary": 1}, {"abscissa_spacing": 0}])
def test_uff_time_histories_among_other_functions(tmp_path, form):
    save_uff(
        tmp_path / "a.unv",
        form | {"data": X, "ordinate_axis_units_lab": "g"},
        {"data": Y * 1j, "func_type": 4, "id1": "FRF"},
        form | {"data": Y, "rsp_dir": -1},
    )
    recording = read(tmp_path / "a.unv")
    np.testing.assert_array_equal(recording.samples.T, [X, Y])
    assert (recording.rate, recording.names, recording.units) == (5120, ("7+Z", "7-X"), ("g", ""))
    with pytest.raises(InputError, match="not a time history"):
        read(tmp_path / "a.unv", channels=["FRF"])


def test_uff_may_end_in_blanks(tmp_path):
    save_uff(path := tmp_path / "a.uff", {"data": X})
    path.write_text(path.read_text().rstrip() + " " * 74)
    assert read(path).samples[:, 0].tolist() == X.tolist()


def test_uff_with_a_lost_line_or_no_real_signal(tmp_path):
    save_uff(path := tmp_path / "a.uff", {"data": X})
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:15] + lines[16:]))
    with pytest.raises(InputError, match="46 values, and its header says 50"):
        read(path)
    save_uff(path := tmp_path / "b.uff", {"data": X * 1j, "id1": "z"})
    with pytest.raises(InputError, match=r"no signal, only z \(complex\)"):
        read(path)


def segment(start=0, stop=50, times="One", counts=None, step="0.000195"):
    gap = "\t\t" if times == "Multi" else "\t"
    tags = {
        "Samples": counts or [stop - start] * 2,
        "Y_Unit_Label": ["g", "V"],
        "X_Dimension": ["Time"] * 2,
        "X0": [start / 5120] * 2,
        "Delta_X": [step] * 2,
    }
    lines = ["\t", "Channels\t2", *(f"{tag}\t{a}{gap}{b}\t" for tag, (a, b) in tags.items())]
    lines += ["***End_of_Header***\t", "X_Value\tx\t" + "X_Value\t" * (times == "Multi") + "y"]
    lines[-1] += "\tComment"
    for i in range(start, stop):
        time = "" if times == "No" else f"{T[i]:.6f}"
        y = "" if counts and i >= counts[1] else Y[i]
        lines.append(f"{time}\t{X[i]}\t" + f"{time}\t" * (times == "Multi") + f"{y}")
    return "\n".join(lines) + "\n"


@pytest.fixture
def read_lvm(tmp_path):
    def read_lvm(text, **options):
        head = "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n"
        (tmp_path / "a.lvm").write_bytes((head + text).encode())
        return read(tmp_path / "a.lvm", **options)

    return read_lvm


FORMS = {
    **{f"{times} time column": segment(times=times) for times in ("No", "One", "Multi")},
    "commas": segment().replace("\t", ","),
    "decimal commas": segment().replace(".", ","),
    "CRLF and blank rows": segment().replace("\n", "\r\n\r\n"),
    "a comment": segment().replace(f"{Y[0]}\n", f"{Y[0]}\tstarted\n"),
    "segments": segment(0, 20, "No") + segment(20, 50, "No"),
    "timed segments": segment(0, 20) + segment(20, 50),
    "a special block": segment().replace(
        "Comment\n", "Comment\n***Start_Special***\nPacket_Notes\n***End_Special***\n"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_an_lvm_file_makes_no_difference(read_lvm, form):
    recording = read_lvm(FORMS[form])
    np.testing.assert_array_equal(recording.samples.T, [X, Y])
    assert (recording.rate, recording.names, recording.units) == (5120, ("x", "y"), ("g", "V"))


def test_lvm_lines_may_end_in_carriage_returns(tmp_path):
    text, path = "LabVIEW Measurement\t\n" + FORMS["timed segments"], tmp_path / "a.lvm"
    path.write_text(text, newline="\r")
    recording = read(path)
    np.testing.assert_array_equal(recording.samples.T, [X, Y])
    assert (recording.rate, recording.names) == (5120, ("x", "y"))
    path.write_text(text.replace(f"\t{X[3]}\t", "\t\t"), newline="\r")
    with pytest.raises(InputError, match="line 14, column x has no value"):
        read(path)


def test_lvm_channels_that_are_short_empty_or_untimed(read_lvm):
    ragged = segment(counts=[50, 20])
    assert read_lvm(ragged, channels=["x"]).samples[:, 0].tolist() == X.tolist()
    assert read_lvm(ragged, channels=["y"]).samples[:, 0].tolist() == Y[:20].tolist()
    assert read_lvm(segment(counts=[50, 0])).names == ("x",)
    assert read_lvm(segment(times="No", step="1.000000")).rate is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (segment().replace(f"\t{X[3]}\t", "\t\t"), "line 16, column x has no value"),
        (segment(counts=[50, 20]), r"x \(50\), y \(20\)"),
        (segment(counts=[60, 60]), "says 60 samples, and 50 follow"),
        (segment(0, 20) + segment(30, 50), "line 42 does not start where"),
        (segment(0, 20) + segment(20, 50, step="0.5"), "segments differ"),
        (segment().replace("Time", "Frequency"), "a function of Frequency"),
    ],
    ids=range(6),
)
def test_faulty_lvm_is_refused(read_lvm, text, message):
    with pytest.raises(InputError, match=message):
        read_lvm(text)
