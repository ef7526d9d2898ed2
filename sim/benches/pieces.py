"""The items of a PIECE stream, for the benches on either side of it."""

from vibzip.hdl.streams import PIECE


def turn(data: bytes, channel: int, *, closes: bool = False, record: bool = False) -> list[int]:
    common = {"channel": channel, "closes": closes, "record": record}
    return [
        PIECE.const({"data": byte, "last": index == len(data) - 1, **common}).as_bits()
        for index, byte in enumerate(data)
    ]
