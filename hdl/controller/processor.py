"""The processor that runs a compiled `Program`."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from vibzip.hdl.controller import instructions as isa
from vibzip.hdl.controller.instructions import BITS, Op, Program
from vibzip.hdl.lib.logic import register
from vibzip.hdl.lib.memory import ram
from vibzip.hdl.lib.streams import WORD, sink

LOADED_WORD = data.StructLayout({"word": WORD, "row": isa.ADDRESS_BITS})
_BLOCK = 256
"""The instructions in an iCE40 block RAM."""
_ONES = Const(2**BITS - 1, BITS)
_SUMS = Op.ADD, Op.SUB, Op.FROM, Op.ABS
_OPS = {
    "computes": (Op.LOAD, Op.AND, Op.OR, Op.MIN, Op.MAX, *_SUMS),
    "shifts": (Op.LEFT, Op.RIGHT),
    "operates": (Op.OPERATE,),
    "stores": (Op.STORE,),
    "indexes": (Op.INDEX, Op.POINT),
    "returns": (Op.RETURN,),
}
_KINDS = data.StructLayout(dict.fromkeys([*_OPS, "jumps", "calls"], 1))


class Controller(wiring.Component):
    """Runs `program` from reset, which leaves the data memory as it is.

    An operation pulses its bit of `start`, a register, and holds `argument` until `done`. That may
    come with the pulse or in any later cycle, and `result` is taken with it. At other times both
    are ignored. `load` writes a word, sign-extended, in any cycle, and delays the program by at
    most that cycle.

    An instruction is decoded, and its word read, while the one before is executed. So it takes one
    cycle. These add one: a jump that is taken, a call, a return, an index, storing the result back,
    and using a word straight after storing it. A shift or an operation adds its places or its wait,
    and one.

    On an iCE40 the data takes two block RAMs, and the code one for every 256 instructions.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        super().__init__(
            {
                "start": Out(program.operations),
                "argument": Out(signed(BITS)),
                "done": In(1),
                "result": In(signed(BITS)),
                "load": sink(LOADED_WORD, always_ready=True),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.words = words = ram(signed(BITS), isa.DATA_WORDS, self._program.data)
        read, write = words.read_port(), words.write_port()
        a, x = Signal(BITS, reset_less=True), Signal(isa.ADDRESS_BITS, reset_less=True)
        m.d.comb += self.argument.eq(a)

        # The instruction being decoded stays on the ROM's output until `fetch`.
        counter = Signal(isa.TARGET_BITS, init=isa.CODE_WORDS - 1)
        following, fetch, awake = Signal(isa.TARGET_BITS), Signal(), Signal()
        word = _rom(m, self._program.code, following, fetch)
        flow, immediate = word[isa.FLOW], word[isa.IMMEDIATE]

        def decoded(*ops: Op) -> Any:
            return word[isa.TARGET_BITS : isa.FLOW].matches(*map(int, ops))

        def passed(value: Any) -> Any:
            """What was decoded of the instruction that is now executed."""
            with m.If(fetch):
                return register(m, value)

        # The one being executed is of one of these kinds, or of none if a jump has cancelled it.
        kinds = Signal(_KINDS)
        # A word is read anew, a cycle late, if it is indexed or was being stored. Finding that out
        # in time to hold the ROM would set the clock.
        stale, operand = Signal(), Signal(isa.CALL, reset_less=True)
        acting = _KINDS(Mux(stale, 0, kinds))
        computes, shifts, operates = acting.computes, acting.shifts, kinds.operates
        stores, calls, returns = acting.stores, kinds.calls, acting.returns
        field, target = operand[isa.TARGET_BITS :], operand[: isa.TARGET_BITS]
        address, is_constant = operand[: isa.ADDRESS_BITS], operand[isa.IMMEDIATE]
        writes_back = computes & operand[isa.WRITE_BACK] & ~is_constant
        holds = Mux(a[-1], field[0], Mux(a[:-1].any(), field[2], field[1]))
        leaves = kinds.jumps & holds | calls | returns
        m.d.comb += following.eq(Mux(returns, read.data, Mux(leaves, target, counter + 1)))

        # `load` has the memory when it wants it, so it needs no buffer and meets no read.
        waits = stale | writes_back | shifts | operates
        m.d.comb += fetch.eq(~self.load.valid & ~waits)
        m.d.comb += read.en.eq(~self.load.valid & (stale | ~waits))
        m.d.comb += read.addr.eq(Mux(stale, address + Mux(operand[isa.INDEXED], x, 0), word))
        with m.If(read.en):
            m.d.sync += [address.eq(read.addr), stale.eq(0)]

        places = Signal(range(BITS), reset_less=True)
        m.d.sync += places.eq(Mux(shifts, places + 1, 0))
        shifted = places == Mux(is_constant, operand, read.data)[: len(places)]
        m.d.sync += self.start.eq(0)
        with m.If(~stale):
            m.d.sync += [kinds.computes.eq(0), kinds.indexes.eq(0)]
            m.d.sync += kinds.shifts.eq(shifts & ~shifted)
            m.d.sync += kinds.operates.eq(operates & ~self.done)
            m.d.sync += kinds.stores.eq(writes_back | stores & self.load.valid)
        with m.If(fetch):
            m.d.sync += [counter.eq(following), awake.eq(1), kinds.eq(0)]
            m.d.sync += operand[isa.ADDRESS_BITS :].eq(word[isa.ADDRESS_BITS :])
            with m.If(awake & ~leaves & flow):
                m.d.sync += [kinds.calls.eq(word[isa.CALL]), kinds.jumps.eq(~word[isa.CALL])]
            with m.Elif(awake & ~leaves):
                m.d.sync += [kinds[kind].eq(decoded(*ops)) for kind, ops in _OPS.items()]
                overwritten = stores & (word[: len(address)] == address)
                m.d.sync += stale.eq(~immediate & (word[isa.INDEXED] | overwritten))
                for number, start in enumerate(self.start):
                    chosen = word[: isa.OPERATION_BITS] == number
                    m.d.sync += start.eq(decoded(Op.OPERATE) & chosen)

        m.d.comb += write.en.eq(self.load.valid | calls | stores)
        with m.If(self.load.valid):
            m.d.comb += [
                write.addr.eq(self.load.payload.row),
                write.data.eq(self.load.payload.word),
            ]
        with m.Elif(calls):
            m.d.comb += [
                write.addr.eq(isa.LINKS | field),
                write.data.eq(Cat(counter, a[len(counter) :])),
            ]
        with m.Else():
            m.d.comb += [write.addr.eq(address), write.data.eq(a)]

        def control(*ops: Op) -> Any:
            return passed(decoded(*ops))

        blank = decoded(Op.RIGHT, Op.OPERATE)
        no_word = passed(blank | immediate)
        variant = passed(blank | ~immediate & decoded(*isa.INVERTING))
        constant = operand[: isa.CONSTANT_BITS].as_signed()
        b = Signal(BITS)
        m.d.comb += b.eq(
            Mux(no_word, Mux(variant, _ONES, constant), Mux(variant, ~read.data, read.data))
        )
        value, logic, less = self._arithmetic(m, a, b, control)
        keeps = control(Op.ABS) & ~a[-1] | control(Op.MIN, Op.MAX) & less
        with m.If(computes & ~keeps | shifts & ~shifted | operates & self.done):
            m.d.sync += a.eq(value)
        with m.If(acting.indexes):
            m.d.sync += x.eq(logic)
        return m

    def _arithmetic(self, m: Module, a: Any, b: Any, control: Any) -> Any:
        """A's next value, X's, and whether A already is what MIN or MAX asks for.

        Each bit is five functions of four inputs. There is no room in them for a wide multiplexer,
        so a stage that is not in use gives all ones or all zeros, and so steers the next. The
        controls are registers, which costs no cells and keeps synthesis from undoing this.
        """
        # M - A is ~(A + ~M). A 33rd bit keeps MIN and MAX from overflowing.
        total = Signal(BITS + 1)
        carry, negates = control(Op.SUB, Op.MIN, Op.MAX), control(Op.FROM, Op.ABS, Op.MAX)
        m.d.comb += total.eq((a.as_signed() + b.as_signed() + carry) ^ negates.replicate(BITS + 1))

        masks, sets = control(Op.AND, Op.OR, Op.POINT), control(Op.OR, Op.POINT, Op.LEFT, *_SUMS)
        logic = Mux(masks, Mux(sets, a | ~b, a & ~b), Mux(sets, _ONES, ~b))

        def steered(by: Any, ones: Any, zeros: Any) -> Any:
            return by & ones | ~by & zeros

        left, right = Cat(Const(0), a[:-1]), Cat(a[1:], a[-1])
        moved = Mux(control(Op.LEFT, Op.RIGHT), steered(logic, left, right), logic)
        value = Mux(control(Op.OPERATE, *_SUMS), steered(moved, total, self.result), moved)
        return value, logic, total[-1]


def _rom(m: Module, code: Sequence[int], address: Any, enable: Any) -> Any:
    """The word at `address`, from banks whose depths are powers of two.

    Such a bank fills its block RAMs side by side, and needs no multiplexer of its own.
    """
    blocks, first = -(-len(code) // _BLOCK), 0
    choices = []
    for power in reversed(range(blocks.bit_length())):
        if blocks >> power & 1:
            depth = _BLOCK << power
            bank = ram(isa.FLOW + 1, depth, code[first : first + depth])
            m.submodules[f"code_{first}"] = bank
            port, beyond = bank.read_port(), Signal(reset_less=True)
            m.d.comb += [port.addr.eq(address), port.en.eq(enable)]
            with m.If(enable):
                m.d.sync += beyond.eq((address & depth).any())
            choices.append((beyond, port.data))
            first += depth
    word = choices.pop()[1]
    for beyond, earlier in reversed(choices):
        word = Mux(beyond, word, earlier)
    return word
