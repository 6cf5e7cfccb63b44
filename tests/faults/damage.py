"""Seeded random damage to files, texts and stored states.

The seed and the amount are fixed in the ordinary suite, and `make fuzz` changes both.
"""

import os
import random
import re
from contextlib import contextmanager

import numpy as np

SEED = os.environ.get("SKLM_FUZZ_SEED", "0")
ROUNDS = int(os.environ.get("SKLM_FUZZ_ROUNDS", "1"))

FIELDS = [
    *b"0 1 -1 -0 1e39 -1e999 1e-999 nan -inf inf 0x1p3 1. .e - 1,5 2147483648 1-2 8.1".split(),
    *b'<s> </s> <unk> \\data\\ \\end\\ \\2-grams: ngram = # " , ; -DOCSTART- word tag'.split(),
    *b"< > & &#0; <!-- ]]> % %4 %ED%A0%80 \xef\xbb\xbf \xc2\xa0 \xf0\x9f\x98\x80 \xc3 \xff".split(),
    *[b"", b" ", b"\t", b"\n", b"\r", b"\0", b"9" * 30, b"9" * 5000, b"x" * 5000],
]
# Strings of one, two and four bytes a character, with all that a scanner looks ahead for.
PIECES = [
    *"the dog dgo cat cta sees Dogs CAFÉ 12 3.5 1, a- it's www. http:// a@b.c .com Dr. <b>".split(),
    *" \t\n\r\0\x85\xa0\xad'.,-@#/_·ßÿİıŉΐﬃ½’\u0301\u0323\u200b\u200d\u2028\ufeff\ufdfa\uffff",
    *"яαאאँक्ｶﾞ한\u1100\u1161中が。\ud800\udfff😀🏽🇳🇴𝐀\U0001ffff\U00020000\U000e0001\U0010ffff",
    *[" "] * 12,
]
LENGTHS = [2, 7, 8, 9, 31, 32, 33, 39, 40, 41, 63, 64, 65, 255, 256, 257, 511, 512, 513, 1025]


def trials(n, name):
    """Yield ``n`` random generators for each round."""
    return (random.Random(f"{SEED} {name} {trial}") for trial in range(n * ROUNDS))


@contextmanager
def showing(sample):
    """Add to a failure the input that caused it."""
    try:
        yield
    except Exception as error:
        error.add_note(f"With SEED={SEED}, on {sample!a:.2000}")
        raise


def damage_file(data, rng):
    """Return the bytes of a file with a few of its lines, fields or bytes changed."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        parts = re.split(rng.choice([rb"(?<=\n)", rb"(\s)", rb"(\s)", rb""]), data)
        i, j = rng.randrange(len(parts)), rng.randrange(len(parts))
        match rng.randrange(8):
            case 0:
                del parts[i]
            case 1:
                del parts[i:]
            case 2:
                parts[i], parts[j] = parts[j], parts[i]
            case 3:
                parts[i] = parts[j]
            case 4:
                parts[i] = rng.randbytes(len(parts[i]))
            case 5:
                parts.insert(i, rng.choice(FIELDS))
            case _:
                parts[i] = rng.choice(FIELDS)
        data = b"".join(parts)
    return data


def odd_text(rng):
    """Return a text of awkward characters, some in runs that end near the size of a buffer."""
    limit = rng.choice(["\x7f", "\xff", "\uffff", "\U0010ffff"])
    pieces = rng.choices([each for each in PIECES if max(each) <= limit], k=rng.randrange(16))
    return "".join(each * rng.choice(LENGTHS) if rng.random() < 0.05 else each for each in pieces)


def damage_value(value, rng):
    """Return a part of a state, changed so little that it may pass for whole."""
    if isinstance(value, np.ndarray):
        return _damage_array(value.copy(), rng)
    if isinstance(value, int):
        return rng.choice([0, -1, value - 1, value + 1, 2 * value, 255, 2**31 - 1, 2**63])
    if isinstance(value, float):
        return rng.choice([0.0, -value, 1e-300, 1e300, np.inf, -np.inf, np.nan])
    if isinstance(value, str):
        return odd_text(rng)
    if isinstance(value, list | tuple) and value:
        return type(value)(rng.choices(value, k=len(value) + rng.choice([-1, 0, 1])))
    return rng.choice([None, 0, {}, []])


def _damage_array(array, rng):
    if not array.size or not array.ndim:
        return np.ones(1, array.dtype)
    i, j = rng.randrange(array.size), rng.randrange(array.size)
    match rng.randrange(6):
        case 0:
            array.flat[[i, j]] = array.flat[[j, i]]
        case 1:
            array.flat[i:j] = array.flat[i]
        case 2:
            axis = rng.randrange(array.ndim)
            kept = np.arange(array.shape[axis] + rng.choice([-1, 1]))
            return array.take(kept, axis, mode="clip")
        case 3:
            array.flat[i] = np.array(rng.choice([-1, 0, 1])).astype(array.dtype) + array.flat[i]
        case _:
            raw = bytearray(array.tobytes())
            raw[rng.randrange(len(raw))] ^= 1 << rng.randrange(8)
            return np.frombuffer(raw, array.dtype).reshape(array.shape)
    return array
