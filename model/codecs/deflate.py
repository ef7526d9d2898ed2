"""Writes lists of bytes as DEFLATE (RFC 1951), each with a Huffman code of its own and no matches.

zlib reads them. It can write them too, but takes a quarter of an encoder's time to, in six calls
that each hand the interpreter to another thread.
"""

import numpy as np

from vibzip.model.jit.native import entry, inlined, kernel

_END = 256
_SYMBOLS = _END + 2
"""The bytes, the block's end, and one unused distance."""
_LONGEST, _LONGEST_IN_HEADER = 15, 7
_FIXED, _DYNAMIC = 1, 2
_FIXED_LENGTHS = np.repeat([8, 9, 7, 8], [144, 112, 24, 8])
_HEADER_ORDER = np.array([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])
_REPEAT, _ZEROS, _MANY_ZEROS = 16, 17, 18
_EXTRA_BITS = np.array([0] * 16 + [2, 3, 7])
_HEADER_WORDS = 128
_TURNS = 4

Writing = tuple[int, int]
"""The bits of the unfinished word, and the number of bits so far."""


@inlined
def _put(words: np.ndarray, state: Writing, value: int, bits: int) -> Writing:
    held, count = state
    words[np.uint64(count >> 5)] = held = held | value << (count & 31)
    return held >> ((count & 31) + bits & 32), count + bits


@entry
def _code_lengths(counts: np.ndarray, longest: int) -> np.ndarray:
    """Huffman's, for at least two symbols. If one is too long, the counts are evened out."""
    used = np.flatnonzero(counts)
    leaves = len(used)
    for place in range(1, leaves):
        while place and counts[used[place - 1]] > counts[used[place]]:
            used[place - 1], used[place], place = used[place], used[place - 1], place - 1
    weights, depths = np.zeros(2 * leaves - 1, np.int64), np.zeros(2 * leaves - 1, np.int64)
    lengths = np.zeros(len(counts), np.int64)
    for evening in range(32):
        # Merged weights arise in order, so the two least are at the heads of two queues.
        leaf, merged = 0, leaves
        for node in range(len(weights)):
            weights[node] = (counts[used[node]] - 1 >> evening) + 1 if node < leaves else 0
            for _ in range(2 * (node >= leaves)):
                if leaf < leaves and (merged == node or weights[leaf] <= weights[merged]):
                    child, leaf = leaf, leaf + 1
                else:
                    child, merged = merged, merged + 1
                weights[node], depths[child] = weights[node] + weights[child], node
        # So far, each has its parent in place of its depth.
        for node in range(len(weights) - 2, -1, -1):
            depths[node] = depths[depths[node]] + 1
        if depths[0] <= longest:
            break
    for leaf in range(leaves):
        lengths[used[leaf]] = depths[leaf]
    return lengths


@kernel
def _assign(lengths: np.ndarray, codes: np.ndarray, firsts: np.ndarray) -> None:
    """The canonical codes, reversed as they are sent. `firsts` is scratch."""
    firsts[:] = 0
    for length in lengths:
        firsts[length + 1] += length > 0
    for length in range(1, _LONGEST + 1):
        firsts[length] = firsts[length - 1] + firsts[length] << 1
    for symbol, length in enumerate(lengths):
        code, codes[symbol] = firsts[length], 0
        firsts[length] += 1
        for place in range(length):
            codes[symbol] |= (code >> place & 1) << length - 1 - place


@entry
def _put_lengths(words: np.ndarray, state: Writing, lengths: np.ndarray) -> Writing:
    """A dynamic block's header: the lengths, with their runs shortened, in a code of their own."""
    tokens, counts = np.empty((len(lengths), 2), np.int64), np.zeros(len(_EXTRA_BITS), np.int64)
    place = count = 0
    while place < len(lengths):
        length, run = lengths[place], 1
        while place + run < len(lengths) and lengths[place + run] == length and run < 138:
            run += 1
        if run < 3 or (length and not (place and lengths[place - 1] == length)):
            token, extra, run = length, 0, 1
        elif length:
            token, extra, run = _REPEAT, min(run, 6) - 3, min(run, 6)
        else:
            token, extra = (_ZEROS, run - 3) if run < 11 else (_MANY_ZEROS, run - 11)
        tokens[count, 0], tokens[count, 1] = token, extra
        counts[token], count, place = counts[token] + 1, count + 1, place + run

    own, codes, sent = _code_lengths(counts, _LONGEST_IN_HEADER), np.empty_like(counts), len(counts)
    _assign(own, codes, np.empty(_LONGEST + 2, np.int64))
    while not own[_HEADER_ORDER[sent - 1]]:
        sent -= 1
    state = _put(words, state, sent - 4 << 10, 14)
    for token in _HEADER_ORDER[:sent]:
        state = _put(words, state, own[token], 3)
    for index in range(count):
        token, extra = tokens[index, 0], tokens[index, 1]
        value = codes[token] | extra << own[token]
        state = _put(words, state, value, own[token] + _EXTRA_BITS[token])
    return state


@entry
def deflate(data: np.ndarray, ends: tuple[int, ...]) -> np.ndarray:
    """A raw stream with a block for each list, of which at least one is not empty."""
    words = np.empty(len(data) // 2 + len(ends) * _HEADER_WORDS, np.uint32)
    codes, scratch = np.empty(len(_FIXED_LENGTHS), np.int64), np.empty(_LONGEST + 2, np.int64)
    state, start, turns = (0, 0), 0, np.empty((_TURNS, _END), np.int32)
    for end in ends:
        symbols, counts, start = data[start:end], np.zeros(_SYMBOLS, np.int64), end
        if not len(symbols):
            continue
        counts[_END], final = 1, int(end == len(data))
        # In turns, since a count that is met again at once has to wait for itself.
        turns[:] = 0
        for index in range(len(symbols)):
            turns[index & _TURNS - 1, symbols[index]] += 1
        for turn in range(_TURNS):
            for symbol in range(_END):
                counts[symbol] += turns[turn, symbol]
        lengths = _code_lengths(counts, _LONGEST)
        dynamic = _put_lengths(words, _put(words, state, final | _DYNAMIC << 1, 3), lengths)
        saved = state[1] + 3 - dynamic[1]
        for symbol in range(_SYMBOLS):
            saved += counts[symbol] * (_FIXED_LENGTHS[symbol] - lengths[symbol])
        if saved > 0:
            state = dynamic
        else:
            state, lengths = _put(words, state, final | _FIXED << 1, 3), _FIXED_LENGTHS.copy()
        _assign(lengths, codes, scratch)
        for index in range(len(symbols)):
            state = _put(words, state, codes[symbols[index]], lengths[symbols[index]])
        state = _put(words, state, codes[_END], lengths[_END])
    _put(words, state, 0, 0)
    return words.view(np.uint8)[: state[1] + 7 >> 3]
