"""The measurement itself. `make verify` applies it to every bench."""

import re
from pathlib import Path

import pytest

from vibzip.sim import coverage
from vibzip.sim.probes import Point, merge

BENCHES = Path(__file__).with_name("test_benches.py")


@pytest.mark.slow
def test_holes_are_named_by_their_source_and_later_runs_close_them(tmp_path, capfd):
    def report(test):
        assert coverage.main([f"--folder={tmp_path}", f"{BENCHES}::{test}"]) == 1
        return capfd.readouterr().out

    # One level a block leaves no room for a run of zeros, nor for a mark that waits for its end.
    found = report("test_rle_packer[1]")
    assert re.search(r"^RlePacker  mark\[0\]  codecs/rle_packer.py:\d+  m.d.sync", found, re.M)
    assert re.search(r"^RlePacker  never: if  .*  with m.Elif\(valid\):$", found, re.M)
    assert "Sealer: in no bench" in found and "RlePacker: in no bench" not in found

    found = report("test_rle_packer[200]")
    assert "mark[0]" not in found and "m.Elif(valid)" not in found


def test_a_bit_is_covered_if_any_instance_covers_it():
    total, point = {}, Point("Sealer", "sealer.py:1", "crc", is_branch=False)
    merge(total, point, {0: True, 1: False, 2: False, 3: False})
    merge(total, point, {0: False, 1: True, 5: False})
    assert [hole.split()[1] for hole in coverage.holes(total)] == ["crc[2-3,5]"]


def test_each_floor_can_fail():
    def faults(small, large):
        findings = {
            Point(name, "", "x", is_branch=False): {n: n < share * bits for n in range(bits)}
            for name, bits, share in (("Small", 10, small), ("Large", 1000, large))
        }
        return [fault.split(":")[0] for fault in coverage.shortfalls(findings) if "floor" in fault]

    assert (faults(1, 1), faults(0.5, 1), faults(1, 0.9)) == ([], ["Small"], ["All"])
