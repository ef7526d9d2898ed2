"""What `export` writes around the generated Verilog: its heading, a test bench and a README."""

from vibzip.model.stream.description import DESCRIPTION_INTERVAL
from vibzip.model.tuned.setup import FRAME_BITS, Setup

MODULE = "vibzip_encoder"
MODEL_FILE = "encoder.vibm"
_WAIVERS = {
    "WIDTH": "operands are extended and results cut on purpose",
    "UNUSEDSIGNAL": "so some bits are never read",
    "CASEOVERLAP": "one-hot selections are written as casez",
    "UNOPTFLAT": "some vectors take one bit from another of their own, which is no loop",
    "PROCASSINIT": "registers have a value at power-up",
}
_PATIENCE = 4000
"""Cycles for each sample of a frame, without a transfer, before the bench gives up."""
_BLOCKS = {
    None: "It instantiates nothing: memories and multipliers are inferred.",
    "ice40": (
        "It instantiates the UP5K's `SB_MAC16` and `SB_SPRAM256KA`, so a simulation needs their "
        "models. Do not give Yosys `-dsp`, which corrupts instantiated blocks. Yosys 0.71 can also "
        "spoil a ROM without a warning, unless you run `memory_libmap -lib +/ice40/brams.txt; "
        "setundef -zero -params t:$__ICE40_RAM4K_` between `synth_ice40 -run :map_ram` and "
        "`synth_ice40 -run map_ram:`."
    ),
    "ecp5": "It instantiates the ECP5's `MULT18X18D`, so a simulation needs Lattice's model.",
}


def source(verilog: str) -> str:
    lines = ["// Written by `vibzip export`. README.md describes the ports."]
    lines += ["`timescale 1ns / 1ps", "// verilator lint_save"]
    lines += [f"/* verilator lint_off {name} */  // {why}" for name, why in _WAIVERS.items()]
    return "\n".join([*lines, verilog.rstrip(), "// verilator lint_restore", ""])


def bench(inputs: int, outputs: int, frame_samples: int) -> str:
    return f"""\
// Plays input.hex with pauses on both ports, and compares the output with expected.hex.
// In both files the top bit of a word is tlast.
`timescale 1ns / 1ps
/* verilator lint_off PROCASSINIT */
module {MODULE}_tb;
  localparam INPUTS = {inputs}, OUTPUTS = {outputs}, PATIENCE = {_PATIENCE * frame_samples};
  reg [16:0] stimulus [0:INPUTS-1];
  reg [8:0] expected [0:OUTPUTS-1];
  initial $readmemh("input.hex", stimulus);
  initial $readmemh("expected.hex", expected);

  reg aclk = 0, aresetn = 0, s_valid = 0, m_ready = 0;
  reg [16:0] s_word = 0;
  reg [15:0] dice = 1;
  wire s_ready, m_valid;
  wire [8:0] m_word;
  integer sent = 0, received = 0, idle = 0;
  initial forever #5 aclk = !aclk;

  {MODULE} encoder (
    .aclk(aclk), .aresetn(aresetn),
    .s_axis_tdata(s_word[15:0]), .s_axis_tlast(s_word[16]),
    .s_axis_tvalid(s_valid), .s_axis_tready(s_ready),
    .m_axis_tdata(m_word[7:0]), .m_axis_tlast(m_word[8]),
    .m_axis_tvalid(m_valid), .m_axis_tready(m_ready));

  always @(posedge aclk) begin
    dice <= {{dice[14:0], dice[15] ^ dice[13] ^ dice[12] ^ dice[10]}};
    idle <= idle + 1;
    m_ready <= dice[7];
    if (idle == 4) aresetn <= 1;
    if (aresetn && (!s_valid || s_ready)) begin
      s_valid <= 0;
      if (sent < INPUTS && dice[0]) begin
        s_valid <= 1;
        s_word <= stimulus[sent];
        sent <= sent + 1;
        idle <= 0;
      end
    end
    if (m_valid && m_ready) begin
      if (received == OUTPUTS || m_word !== expected[received])
        $fatal(1, "FAIL: byte %0d is %h", received, m_word);
      received <= received + 1;
      idle <= 0;
    end
    if (idle == PATIENCE) $fatal(1, "FAIL: only %0d of %0d bytes came", received, OUTPUTS);
    if (received == OUTPUTS && idle == 1000) begin
      $display("PASS: %0d samples gave the expected %0d bytes", sent, received);
      $finish;
    end
  end
endmodule
"""


def readme(
    setup: Setup,
    channels: int,
    packet: int,
    segment_length: int,
    cycles: float,
    family: str | None,
    has_model: bool,
) -> str:
    quality = "the default quality" if setup.prd is None else f"a PRD of {setup.prd:g}%"
    if setup.cap:
        quality += f", in at most {setup.cap.bitrate:g} bit/s if `s_axis_tlast` stays low"
    # `cycles` is for long frames, and a shorter one costs no more than a long one.
    mhz = cycles * max((1 << FRAME_BITS) / setup.frame, 1) * channels * setup.rate / 1e6
    return f"""\
# {MODULE}

vibzip's {setup.geometry} encoder, for {channels} × {setup.rate:g} samples a second at {quality}.
`{MODULE}.v` is one Verilog-2005 module. {_BLOCKS[family]}
Its tables are the initial contents of memories, so it needs an FPGA that loads those.

| Port | Meaning |
|---|---|
| `aclk` | The only clock |
| `aresetn` | Synchronous, and low for at least 4 cycles. It starts a new recording |
| `s_axis_tdata` | A signed 16-bit sample. A *row* is one of each channel, in order |
| `s_axis_tlast` | Tie it low, or raise it to end a segment with this row and flush the output |
| `m_axis_tdata` | The stream's bytes. Send or store all of them, in order |
| `m_axis_tlast` | The last byte of a packet, which has at most {packet} |

A segment ends by itself after {segment_length} rows. Each costs some 35 bytes a channel, so short
ones compress badly. A description precedes the first and every {DESCRIPTION_INTERVAL}th after it.

**Put a FIFO before it.** It takes {setup.frame} rows, then holds `s_axis_tready` low while it
codes them. On vibration that needs a clock of about {mhz:.3g} MHz at this rate, and more on other
signals or while `m_axis_tready` is low. Allow twice that clock, and {setup.frame} rows of FIFO.

## Decode

Save the bytes to a file, from any point of the stream on. The samples come back as counts.

    vibzip decode capture.bin{f" --model {MODEL_FILE}" * has_model} -o recording.npy

## Test

`input.hex` and `expected.hex` come from vibzip's integer model. In this folder, either of these
prints PASS. Icarus takes a few minutes.

    verilator --binary --top-module {MODULE}_tb *.v && obj_dir/V{MODULE}_tb
    iverilog -o bench *.v && vvp bench
"""
