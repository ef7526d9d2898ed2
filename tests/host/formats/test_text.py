import numpy as np
import pytest

from vibzip.host.formats.reading import read
from vibzip.model.errors import InputError

SAMPLES = np.random.default_rng(1).normal(size=(40, 2)).round(5)
ROWS = [f"{i / 2000:.4f},{x:.5f},{y:.5f}" for i, (x, y) in enumerate(SAMPLES)]
BODY = "\n".join(ROWS) + "\n"
CLEAN = "time [s],x [g],y [m/s²]\n" + BODY


@pytest.fixture(params=["by cell", "through pandas"])
def read_text(request, tmp_path, monkeypatch):
    if request.param == "through pandas":
        monkeypatch.setattr("vibzip.host.formats.text.rows._CHARACTERS_WORTH_PANDAS", 0)

    def read_text(text, **options):
        (tmp_path / "run.csv").write_bytes(text.encode())
        return read(tmp_path / "run.csv", **options)

    return read_text


TIMED = "time,x [g],y [m/s²]\n" + "".join(row.replace(",", " s,", 1) + "\n" for row in ROWS)


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": each_line(CLEAN, lambda line: "  " + line.replace(",", "   ")),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": each_line(
        CLEAN, lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'
    ),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no last newline": CLEAN.rstrip(),
    "titles": "Pump 7; drive end\n2024-05-13\nGain,2\n25600\n\n" + CLEAN,
    "numpy's header": "# " + CLEAN,
    "remarks": CLEAN.replace("\n", "\n# checked\n", 3),
    "units row": "time,x,y\ns,g,m/s²\n" + BODY,
    "CR": CLEAN.replace("\n", "\r"),
    "times with units": TIMED,
    "times with units, and tabs": TIMED.replace(",", "\t"),
    "times with units, and decimal commas": TIMED.replace(",", ";").replace(".", ","),
    "times with units, and spaces": TIMED.replace(",", " "),
    "times with units close by": TIMED.replace(" s,", "s,").replace(",", " "),
    "times that change their unit": TIMED.replace("0.0005 s", "500 µs").replace("0.0010 s", "1 ms"),
    "units in every cell": "Range,8 g\ntime\tx\ty\n"
    + each_line(BODY, lambda line: "{} s\t{} g\t{} m/s²".format(*line.split(","))),
    "margin": each_line(CLEAN, lambda line: "," + line),
    "labels": "time [s],x [g],y [m/s²],state\n" + BODY.replace("\n", ",healthy\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_table_makes_no_difference(read_text, form):
    recording = read_text(FORMS[form])
    np.testing.assert_array_equal(recording.samples, SAMPLES)
    assert (recording.rate, recording.names, recording.units) == (2000, ("x", "y"), ("g", "m/s²"))


@pytest.mark.parametrize(
    ("text", "samples", "names"),
    [
        ("0.5", [[0.5]], ("1",)),
        ("Gain,2\nRange,8\nx\n0.5\n", [[0.5]], ("x",)),
        ("0.5,1\n1.5,2\n2.5,3\n", [[0.5, 1], [1.5, 2], [2.5, 3]], ("1", "2")),
        ("x\n1,5\n2\n", [[1.5], [2]], ("x",)),
        ("x unit y\n0.5 g 1\n0.7 g 2\n", [[0.5, 1], [0.7, 2]], ("x", "y")),
        ("x\n1,5 g\n2,25 g\n", [[1.5], [2.25]], ("x",)),
        ("1,5\n-0,25\n", [[1.5], [-0.25]], ("1",)),
        ("x,y\n1,5\n2,25\n", [[1, 5], [2, 25]], ("x", "y")),
        ("1,5\n2,-25\n", [[1, 5], [2, -25]], ("1", "2")),
        ("x;y\n1,234;2.5e+03\n", [[1.234, 2500]], ("x", "y")),
        (",0,1\n0,0.5,1.5\n1,2.5,3.5\n", [[0.5, 1.5], [2.5, 3.5]], ("0", "1")),
        ("0,1,2\n0.5,1.5,2.5\n", [[0.5, 1.5, 2.5]], ("1", "2", "3")),
        ("x,index\n0.5,7\n0.2,8\n", [[0.5], [0.2]], ("x",)),
        ("T [K],x\n290,0.5\n291,0.2\n", [[290, 0.5], [291, 0.2]], ("T", "x")),
        ("a[mg],a[LSB]\n0.5,8\n", [[0.5, 8]], ("a[mg]", "a[LSB]")),
    ],
)
def test_small_tables(read_text, text, samples, names):
    recording = read_text(text)
    assert (recording.samples.tolist(), recording.names, recording.rate) == (samples, names, None)


def test_whole_numbers_stay_integers(read_text):
    assert read_text("x,y\n1,0.5\n-7,2\n", channels=["x"]).samples.dtype == np.int32
    assert read_text("x\n1\n3000000000\n").samples.tolist() == [[1], [3e9]]


def test_floats_are_rounded_correctly(read_text):
    values = np.random.default_rng(2).normal(size=2000).tolist()
    assert read_text("\n".join(map(repr, values))).samples[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("header", "clock", "rate"),
    [
        ("time_ms,x", lambda i: i / 5.12, 5120),
        ("t,x", lambda i: f"{i / 25600:.6f}", 25600),
        ("Time (us),x", lambda i: 7_000_000 + 40 * i + (0, 2, -2)[i % 3], 25000),
        ("time [s],x", lambda i: f"{i / 4000:.3f}", 4000),
        ("time,x", lambda i: 40 * i, None),
        ("time,x", lambda i: i / 25.6, None),
        ("sample,x", lambda i: i, None),
        ("", lambda i: i / 5120, 5120),
        ("", lambda i: i, None),
        ("stamp,x", lambda i: np.datetime64("2024-05-13T23:59:59.500") + i, 1000),
        ("", lambda i: f"8,8,{(990_000 + 50 * i) // 10**6},{(990_000 + 50 * i) % 10**6}", 20000),
    ],
)
def test_a_clock_is_no_signal_and_gives_the_rate_if_its_unit_is_known(
    read_text, header, clock, rate
):
    signal = np.random.default_rng(3).normal(size=1201).round(4)
    recording = read_text(header + "".join(f"\n{clock(i)},{x}" for i, x in enumerate(signal)))
    np.testing.assert_array_equal(recording.samples, signal[:, None])
    assert recording.rate == rate


def test_lost_rows_are_refused_unless_a_rate_is_given(read_text):
    text = CLEAN.replace(ROWS[20] + "\n", "")
    with pytest.raises(InputError, match=r"jumps from 0.0095 to 0.0105 at sample 20.*--rate"):
        read_text(text)
    recording = read_text(text, rate=100)
    assert (recording.rate, recording.samples.shape) == (100, (39, 2))


@pytest.mark.parametrize(
    "bad", ["", "nano", "inf", "n/a", "#DIV/0!", "oops", "1.2.3", "1e999", "1\0x"]
)
@pytest.mark.parametrize("row", [0, 17, 39])
def test_a_bad_value_names_its_line_and_spares_other_channels(read_text, bad, row):
    text = "Title\n\n" + CLEAN.replace(ROWS[row], ROWS[row].rpartition(",")[0] + "," + bad)
    with pytest.raises(InputError, match=f"line {row + 4}, column y"):
        read_text(text)
    np.testing.assert_array_equal(read_text(text, channels=["x"]).samples, SAMPLES[:, :1])


@pytest.mark.parametrize("nan", ["nan", "NaN", "-nan"])
@pytest.mark.parametrize("row", [0, 17, 39])
def test_nan_is_a_gap_in_a_signal_and_a_fault_in_the_time(read_text, nan, row):
    expected = SAMPLES.astype(float)
    expected[row, 1] = np.nan
    recording = read_text(CLEAN.replace(ROWS[row], f"{ROWS[row].rpartition(',')[0]},{nan}"))
    np.testing.assert_array_equal(recording.samples, expected)
    assert (recording.rate, recording.names) == (2000, ("x", "y"))
    with pytest.raises(InputError, match=f"line {row + 2}, column time has no value"):
        read_text(CLEAN.replace(ROWS[row], f"{nan},{ROWS[row].partition(',')[2]}"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x\nn/a\n0.5\n0.7\n", "line 2, column x"),
        ("x\nabout 0.4\n0.5\n0.7\n", "line 2, column x"),
        ('x\n0.5\n""\n0.7\n', "line 3, column x"),
        ("x\n0.5 g\n700 mg\n0.6 g\n", "line 3, column x"),
        ("x\n0.4 g\n0.5\n0.7\n", "line 2, column x"),
        (TIMED.replace(f"{SAMPLES[0, 0]:.5f}", "oops"), "line 2, column x"),
        ("x;y\n1.234 g;5\n377 g;6\n", "decimals or thousands"),
        ("oops,0.1\n0.5,0.2\n0.7,0.3\n", "line 1, column 1"),
        (CLEAN + "0.02,0.5", "line 42 is not as wide"),
        (CLEAN + "0.02,0.5,0.5,0.5", "line 42 is not as wide"),
        (CLEAN + "Total,0.5,0.5", "line 42, column time"),
        (CLEAN + CLEAN, "line 42, column x"),
        ("1,5\n2,25\n", "one value with a decimal comma, or two"),
        ('x,y\n"1,234",5\n377,6\n', "decimals or thousands"),
        ("x;y\n1.234;5\n377;6\n", "decimals or thousands"),
        ("x;y\n0,5;1,5\n0,25;2,5\n0,75;1.234\n", "line 4, column y"),
        ("time,x\n", "no rows of numbers"),
        ("time\n0.001\n0.002\n", "no signal"),
        ("0.5," * 100, "transpose"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_damaged_or_ambiguous_is_refused(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text, rate=100)


def test_a_long_file_keeps_its_rows_and_line_numbers(read_text, monkeypatch):
    monkeypatch.setattr("vibzip.host.formats.text.text.CHARACTERS_PER_BLOCK", 999)
    values = np.random.default_rng(4).normal(size=3000).round(3).tolist()
    text = "x,note\n" + "".join(f"{value},ok\n" for value in values)
    assert read_text(text).samples[:, 0].tolist() == values
    assert len(read_text(text + '0.5,"a\n0.6,b"\n').samples) == 3002
    with pytest.raises(InputError, match="line 3003, column x"):
        read_text(text + "\noops,ok\n")


def test_other_encodings_are_refused(tmp_path):
    (tmp_path / "run.txt").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(InputError, match="save it as CSV UTF-8"):
        read(tmp_path / "run.txt")
