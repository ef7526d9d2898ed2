"""Rewrites a CXXRTL model so that a cycle evaluates only what its last changes can affect.

CXXRTL evaluates the whole design in every cycle, but in a tuned encoder only the controller or one
unit works at a time. Its `eval` is a list of statements, each of which sets a signal, a register or
a memory. Here each gets a flag, which is raised when something that it reads has changed. The
statements themselves stay as they are. Every `eval` must be a rising edge, and have its `commit`.
"""

import re
from collections import defaultdict
from typing import NamedTuple

_NAME = r"\b(?:memory_)?[pi]_\w+"
_EVAL = re.compile(r"(bool p_top::eval\(.*?\) \{\n)(.*?)\treturn converged;\n", re.S)
_COMMIT = re.compile(r"\tbool commit\(\) override \{\n.*?\n\t\}\n", re.S)
_LOCAL = re.compile(r"^\tvalue<\d+> \w+;\n", re.M)
_STATEMENT = re.compile(r"^\t(?:(?:if|auto) .*\n(?:(?!\t\}\n).*\n)*\t\}|.*;)\n", re.M)
_WORD, _GROUP = 64, 8
"""Flags come in words, and a group of them is tested at once before each one is."""


class _Statement(NamedTuple):
    text: str
    clocked: bool
    writes: list[str]
    reads: list[str]

    @classmethod
    def parse(cls, text: str) -> "_Statement":
        if clocked := text.startswith("\tif (posedge_"):
            writes = re.findall(rf"({_NAME})\.(?:next|update)\b", text)
        else:
            writes = re.findall(_NAME, " ".join(re.findall(r"^\t+([pi]_.*?) = ", text, re.M)))
        reads = re.findall(rf"{_NAME}\b(?!\.next)", text)
        reads = [name for name in reads if clocked or name not in writes]
        return cls(text, clocked, sorted(set(writes)), sorted(set(reads)))


def _ordered(statements: list[_Statement]) -> list[_Statement]:
    """Registers by name, each after the logic that it needs, so a unit's flags are adjacent."""
    makers = defaultdict(list)
    for statement in statements:
        for name in [] if statement.clocked else statement.writes:
            makers[name].append(statement)
    done: dict[str, _Statement] = {}

    def visit(statement: _Statement) -> None:
        if statement.text not in done:
            for name in statement.reads:
                for maker in makers[name]:
                    visit(maker)
            done[statement.text] = statement

    for statement in sorted(statements, key=lambda each: (not each.clocked, each.writes)):
        visit(statement)
    return list(done.values())


def skip_idle_logic(header: str) -> str:
    """`header` is what `write_cxxrtl -g0` makes of a flat design with one clock."""
    found = _EVAL.search(header)
    assert found, "this is not the CXXRTL that the rewriting knows"
    body = re.sub(r"^\s*(//.*|bool (converged|posedge_\w+) = .*)\n", "", found[2], flags=re.M)
    members, body = _LOCAL.findall(body), _LOCAL.sub("", body)
    assert not _STATEMENT.sub("", body), "this is not the CXXRTL that the rewriting knows"
    statements = _ordered([_Statement.parse(text) for text in _STATEMENT.findall(body)])
    assert all(each.clocked or ".next" not in each.text for each in statements), "there is a loop"
    readers: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for number, statement in enumerate(statements):
        for name in statement.reads:
            readers[name][number // _WORD] |= 1 << number % _WORD

    def wake(name: str, flags: str) -> str:
        return "".join(f"{flags}[{word}] |= {mask}u;" for word, mask in readers[name].items())

    def guarded(statement: _Statement) -> str:
        if not statement.clocked:
            before = "".join(f"auto old_{name} = {name};" for name in statement.writes)
            after = (f"if (old_{n} != {n}) {{{wake(n, 'now')}}}" for n in statement.writes)
            return before + statement.text + "".join(after)
        after = (
            f"if ({n}.write_queue.size()) written = true;"
            if n.startswith("memory_")
            else f"if ({n}.curr != {n}.next) {{stage({n}, end); {wake(n, 'stale')}}}"
            for n in statement.writes
        )
        return statement.text.replace("if (posedge_p_clk) ", "", 1) + "".join(after)

    words = -(-len(statements) // _WORD)
    lines = [f"uint64_t now[{words}]; Change *end = changes;"]
    lines += [f"now[{n}] = stale[{n}]; stale[{n}] = 0;" for n in range(words)]
    for width, name in re.findall(r"/\*input\*/ value<(\d+)> (\w+);", header):
        members.append(f"value<{width}> seen_{name};")
        lines.append(f"if (seen_{name} != {name}) {{seen_{name} = {name}; {wake(name, 'now')}}}")
    for first in range(0, len(statements), _GROUP):
        word, place = divmod(first, _WORD)
        lines.append(f"if (now[{word}] & {(1 << _GROUP) - 1 << place}u) {{")
        for bit, statement in enumerate(statements[first : first + _GROUP], place):
            lines.append(f"if (now[{word}] & {1 << bit}u) {{{guarded(statement)}}}")
        lines.append("}")
    lines.append("last_change = end; return true;\n")

    memories = [name for each in statements for name in each.writes if name.startswith("memory_")]
    commits = (f"if ({name}.commit(nobody)) {{{wake(name, 'stale')}}}" for name in memories)
    widths = {name: int(bits) for bits, name in re.findall(r"\bwire<(\d+)> (\w+);", header)}
    chunks = sum(-(-widths.get(name, 0) // 32) for each in statements for name in each.writes)
    commit = f"""
        {"".join(members)}
        uint64_t stale[{words}] = {{{", ".join(["~0ull"] * words)}}};
        struct Change {{ chunk_t *place, value; }} changes[{chunks}], *last_change = changes;
        bool written = false;
        template <size_t N> CXXRTL_ALWAYS_INLINE static void stage(wire<N> &w, Change *&end) {{
            for (size_t n = 0; n < w.curr.chunks; n++) *end++ = {{w.curr.data + n, w.next.data[n]}};
        }}
        bool commit() override {{
            for (Change *each = changes; each != last_change; each++) *each->place = each->value;
            if (observer nobody; written) {{written = false; {"".join(commits)}}}
            return true;
        }}
    """
    header = header[: found.start(2)] + "\n".join(lines) + header[found.end() :]
    return _COMMIT.sub(lambda _: commit, header, count=1)
