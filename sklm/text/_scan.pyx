"""Find the tokens of strings, and turn sequences into ids without making a string per token."""

import unicodedata

import numpy as np

cimport cython
from cpython.list cimport PyList_GET_ITEM
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.unicode cimport PyUnicode_Substring
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core._vocabulary cimport (
    MANY,
    Key,
    Text,
    Vocabulary,
    character,
    copy_key,
    text_of,
    write_utf8,
)
from sklm._core.interrupt cimport poll

from sklm.text._batches import RowError, token_text

cdef extern from "Python.h":
    uint32_t PyUnicode_MAX_CHAR_VALUE(object text)
    bint PyUnicode_IS_COMPACT_ASCII(object text)  # its bytes follow its header

KINDS = ("word", "whitespace", "char")

MAX_TOKEN_LENGTH = 1_000_000  # characters
cdef size_t max_token_length = MAX_TOKEN_LENGTH

# The zero-width spaces and the marks of writing direction.
INVISIBLE_GAPS = (
    "\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"
)

cdef enum Kind:
    WORD
    WHITESPACE
    CHAR

cdef enum Class:
    SPACE
    GAP  # separates words but is not whitespace: control and invisible characters
    LETTER
    DIGIT
    MARK  # belongs to the character before it: accents, joiners, skin tones
    IDEOGRAPH
    SYMBOL

cdef enum:
    BLOCK = 512
    N_RECENT = 2048
    SHORT = 16  # bytes, fewer than the header of any string has
    ROLE_BITS = 3
    NO_ROLE = 7
    MAX_TABULATED_LENGTH = 1 << 16  # of a text whose words are found at once
    TABLE_SIZE = 0x20000
    ZERO_WIDTH_JOINER = 0x200D

cdef struct Recent:
    uint32_t character
    int32_t id

ctypedef fused Unit:
    uint8_t
    uint16_t
    uint32_t

cdef uint8_t classes[TABLE_SIZE]
cdef Py_ssize_t n_classified = 0


cdef int classify_up_to(Py_ssize_t limit) except -1:
    """Fill the table of classes. Most of it is left until a text needs it, to import quickly."""
    global n_classified
    cdef Py_ssize_t code
    cdef Py_UCS4 c
    for code in range(n_classified, limit):
        c = <Py_UCS4>code
        category = unicodedata.category(chr(code))
        if c.isspace():
            classes[code] = SPACE
        elif category == "Cc" or c in INVISIBLE_GAPS:
            classes[code] = GAP
        elif category in ("Mn", "Mc", "Me", "Cf") or 0x1F3FB <= code <= 0x1F3FF:
            classes[code] = MARK
        elif 0x3400 <= code < 0xA000 or 0xF900 <= code < 0xFB00 or 0x3041 <= code <= 0x3096:
            classes[code] = IDEOGRAPH  # Han and hiragana
        elif c.isdecimal():
            classes[code] = DIGIT
        else:
            classes[code] = LETTER if c.isalnum() or c == "_" else SYMBOL
    n_classified = max(n_classified, limit)
    return 0


classify_up_to(0x100)


cdef int view(str string, Text* text) except -1:
    text[0] = text_of(string)
    if text.kind > 1 and n_classified < TABLE_SIZE:
        classify_up_to(TABLE_SIZE)
    return 0


cdef inline uint8_t class_at(const Text* text, Py_ssize_t i) noexcept nogil:
    if i >= text.length:
        return SPACE
    cdef uint32_t c = character(text, i)
    if c < TABLE_SIZE:
        return classes[c]
    return IDEOGRAPH if c < 0x40000 else MARK if c >> 12 == 0xE0 else SYMBOL


cdef inline bint is_apostrophe(uint32_t c) noexcept nogil:
    return c == c"'" or c == 0x2019 or c == 0xB7 or c == 0x5F4


cdef inline bint is_point(uint32_t c) noexcept nogil:
    return c == c"." or c == c","


cdef inline bint is_flag_letter(const Text* text, Py_ssize_t i) noexcept nogil:
    return i < text.length and 0x1F1E6 <= character(text, i) <= 0x1F1FF


cdef inline Py_ssize_t word_end(const Text* text, Py_ssize_t i) noexcept nogil:
    """Return where the token of the kind "word" that starts at `i` ends."""
    cdef uint8_t current, last = class_at(text, i)
    cdef uint32_t c
    if last != LETTER and last != DIGIT:
        i += 1 + (is_flag_letter(text, i) and is_flag_letter(text, i + 1))
        while class_at(text, i) == MARK:
            c = character(text, i)
            i += 1 + (c == ZERO_WIDTH_JOINER and class_at(text, i + 1) == SYMBOL)
        return i
    while True:
        i += 1
        current = class_at(text, i)
        if current == LETTER or current == DIGIT:
            last = current
        elif current == SYMBOL:
            c = character(text, i)
            if not (
                is_apostrophe(c) and class_at(text, i + 1) == LETTER
                or is_point(c) and last == DIGIT and class_at(text, i + 1) == DIGIT
            ):
                return i
        elif current != MARK:
            return i


cdef inline bint next_token(
    const Text* text, Kind kind, Py_ssize_t* start, Py_ssize_t* stop
) noexcept nogil:
    """Move `start` and `stop` to the first token from `stop` on; false if there is none."""
    cdef Py_ssize_t i = stop[0]
    cdef uint8_t skipped = GAP if kind == WORD else SPACE
    if kind != CHAR:
        while i < text.length and class_at(text, i) <= skipped:
            i += 1
    if i == text.length:
        return False
    start[0] = i
    if kind == WORD:
        i = word_end(text, i)
    else:
        i += 1
        if kind == WHITESPACE:
            while class_at(text, i) != SPACE:
                i += 1
    stop[0] = i
    return True


# Without marks and flags, the two characters on each side of a place tell whether a token of the
# kind "word" ends or starts there. `word_edges` holds what `next_token` does for each four roles.
cdef str ROLE_SAMPLES = " a1'.+"
cdef uint8_t latin_roles[0x100]
cdef uint8_t word_edges[1 << 4 * ROLE_BITS]


cdef inline uint8_t role_at(const Text* text, Py_ssize_t i) noexcept nogil:
    """Return the place in `ROLE_SAMPLES` of a character that acts the same, or NO_ROLE."""
    cdef uint8_t own = class_at(text, i)
    cdef uint32_t c = character(text, i)
    if own == MARK or is_flag_letter(text, i):
        return NO_ROLE
    if own <= DIGIT:
        return 0 if own <= GAP else 1 if own == LETTER else 2
    return 3 if is_apostrophe(c) else 4 if is_point(c) else 5


cdef int tabulate_word_edges() except -1:
    cdef Py_ssize_t i, window, start = 0, stop
    cdef str latin = bytes(range(0x100)).decode("latin-1")
    cdef Text samples = text_of(ROLE_SAMPLES), text = text_of(latin)
    cdef uint8_t[4] four
    for i in range(0x100):
        latin_roles[i] = role_at(&text, i)
    text = Text(&four[0], 4, 1, True)
    for window in range(1 << 4 * ROLE_BITS):
        for i in range(4):
            four[3 - i] = character(&samples, (window >> ROLE_BITS * i & NO_ROLE) % samples.length)
        stop = 0
        while next_token(&text, WORD, &start, &stop):
            word_edges[window] += (start == 2) + (stop == 2)
    return 0


tabulate_word_edges()


cdef Py_ssize_t look_up_edges(
    const Unit* units, const Text* text, Py_ssize_t* edges
) noexcept nogil:
    """Write where words start and end, without a branch. Return their number, or -1 if unsure.

    `edges` has room for twice the length, and two more.
    """
    cdef Py_ssize_t i, n = 0, length = text.length
    cdef uint32_t role, window = 0, seen = 0
    for i in range(length + 2):
        role = 0 if i >= length else latin_roles[units[i]] if units[i] < 0x100 else role_at(text, i)
        seen |= role + 1
        window = (window << ROLE_BITS | role) & (1 << 4 * ROLE_BITS) - 1
        edges[n] = edges[n + 1] = i - 1
        n += word_edges[window]
    return -1 if seen > NO_ROLE else n // 2


cdef Py_ssize_t find_word_edges(const Text* text, vector[Py_ssize_t]& edges) except -2 nogil:
    """Do the same for any text that the table can be used on."""
    if text.length > MAX_TABULATED_LENGTH or text.kind > 2:
        return -1
    edges.resize(max(edges.size(), <size_t>(2 * text.length + 2)))
    if text.kind == 1:
        return look_up_edges(<const uint8_t*>text.data, text, edges.data())
    return look_up_edges(<const uint16_t*>text.data, text, edges.data())


def split(string, kind):
    """Return the tokens of a string."""
    return [PyUnicode_Substring(string, start, stop) for start, stop in locate(string, kind)]


def locate(string, kind):
    """Return the start and end of each token of a string."""
    cdef Text text
    cdef Kind code = KINDS.index(kind)
    cdef Py_ssize_t start = 0, stop = 0
    if not isinstance(string, str):
        raise ValueError(f"The text must be a string; got {type(string).__name__}.")
    view(<str>string, &text)
    offsets = []
    while next_token(&text, code, &start, &stop):
        offsets.append((start, stop))
    return offsets


def locate_tokens(
    tuple rows not None, kind, const int64_t[::1] owners, const int64_t[::1] tokens, prepare,
    uint32_t plain_below,
):
    """Return the start and end of some tokens, given in order by row and place in the row.

    Strings are prepared as by `prepare_rows`. If that gives None, offsets are -1. The tokens of a
    list are joined by spaces.
    """
    result = np.full((tokens.shape[0], 2), -1, np.int64)
    cdef int64_t[:, ::1] edges = result
    cdef Text text
    cdef Kind code = KINDS.index(kind)
    cdef Py_ssize_t i, start = 0, stop = 0, n_read = 0, n_words = -1
    cdef vector[Py_ssize_t] words
    row = None
    for i in range(tokens.shape[0]):
        if not i or owners[i] != owners[i - 1]:
            row, stop, n_read = rows[owners[i]], 0, 0
            if isinstance(row, str) and PyUnicode_MAX_CHAR_VALUE(row) >= plain_below:
                row = prepare(row)
            if isinstance(row, str):
                view(<str>row, &text)
                n_words = find_word_edges(&text, words) if code == WORD else -1
        if isinstance(row, str) and 0 <= tokens[i] < n_words:
            edges[i, 0], edges[i, 1] = words[2 * tokens[i]], words[2 * tokens[i] + 1]
        elif isinstance(row, str):
            while n_read <= tokens[i] and next_token(&text, code, &start, &stop):
                poll(n_read, 8)
                n_read += 1
            edges[i, 0], edges[i, 1] = start, stop
        elif row is not None:
            while n_read <= tokens[i]:
                token, start = row[n_read], stop + (n_read > 0)
                stop = start + len(token if type(token) is str else token_text(token))
                n_read += 1
            edges[i, 0], edges[i, 1] = start, stop
    return result


cdef inline bint is_too_long(Key key) noexcept nogil:
    cdef size_t i, n_characters = 0
    if key.size > max_token_length:
        for i in range(key.size):
            n_characters += key.data[i] & 0xC0 != 0x80
    return n_characters > max_token_length


@cython.final
cdef class TokenInterner:
    """Copies tokens to a buffer as UTF-8, and looks them up a few dozen at a time."""

    cdef Vocabulary known, novel
    cdef vector[int32_t] ids
    cdef vector[char] buffer
    cdef char* free  # the unused part of the buffer
    cdef Key[MANY] keys
    cdef Py_ssize_t n_waiting
    cdef vector[Recent] recent
    cdef vector[Py_ssize_t] edges
    cdef vector[Py_ssize_t] refused  # the positions of tokens that are too long

    def __init__(self, Vocabulary known, Vocabulary novel):
        self.known, self.novel = known, novel
        self.buffer.resize(4096)
        self.free = self.buffer.data()

    cdef inline Py_ssize_t count(self) noexcept nogil:
        return self.ids.size() + self.n_waiting

    cdef inline int make_room(self, Py_ssize_t n_characters) except -1 nogil:
        cdef size_t size = 4 * n_characters + 8
        if self.free - self.buffer.data() + size > self.buffer.size():
            self.flush()
            self.buffer.resize(max(size, self.buffer.size()))
            self.free = self.buffer.data()
        return 0

    cdef inline int push(self, Key key) except -1 nogil:
        self.keys[self.n_waiting] = key
        self.n_waiting += 1
        return self.flush() if self.n_waiting == MANY else 0

    cdef inline int put(self, const Text* text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        self.make_room(stop - start)
        cdef Key key = copy_key(text, start, stop, self.free)
        self.free += key.size
        return self.push(key)

    cdef inline int put_short(self, const Text* text) except -1 nogil:
        """Copy a whole token without a loop, and with it some of its object's header."""
        self.make_room(SHORT)
        memcpy(self.free, <const char*>text.data + text.length - SHORT, SHORT)
        self.free += SHORT
        return self.push(Key(self.free - text.length, text.length))

    cdef int flush(self) except -1 nogil:
        cdef int32_t[MANY] ids
        cdef int32_t n_known = self.known.size()
        cdef Py_ssize_t i
        if n_known:
            self.known.find_many(self.keys, self.n_waiting, ids)
        else:
            self.novel.find_many(self.keys, self.n_waiting, ids)
        for i in range(self.n_waiting):
            if ids[i] >= 0:
                continue
            if is_too_long(self.keys[i]):
                self.refused.push_back(self.ids.size() + i)
            else:
                ids[i] = n_known + self.novel.add(self.keys[i])
        self.ids.insert(self.ids.end(), &ids[0], &ids[0] + self.n_waiting)
        self.n_waiting = 0
        return poll(self.ids.size() // MANY, MANY)

    cdef int put_at_whitespace(self, const Unit* units, Py_ssize_t length) except -1 nogil:
        """Do as `next_token` would, noting where tokens begin and end without a branch."""
        cdef char* edges[BLOCK + 2]
        cdef Py_ssize_t i, n_edges = 0, start = 0
        cdef uint32_t c
        cdef bint inside, was_inside = False
        self.make_room(length)
        cdef char* out = self.free
        while start < length:
            for i in range(start, min(start + BLOCK, length)):
                c = units[i]
                inside = c >= TABLE_SIZE or classes[c] != SPACE
                edges[n_edges] = out
                n_edges += inside ^ was_inside
                out, was_inside = write_utf8(c, out), inside
            for i in range(n_edges // 2):
                self.push(Key(edges[2 * i], edges[2 * i + 1] - edges[2 * i]))
            if was_inside:
                edges[0] = edges[n_edges - 1]
            n_edges = was_inside
            start += BLOCK
        self.free = out
        return self.push(Key(edges[0], out - edges[0])) if was_inside else 0

    cdef int put_words(self, const Text* text) except -1 nogil:
        """Do as `next_token` would, and by the table where that can be used."""
        cdef Py_ssize_t i, start = 0, stop = 0, n = find_word_edges(text, self.edges)
        if n < 0:
            while next_token(text, WORD, &start, &stop):
                self.put(text, start, stop)
            return 0
        if not text.ascii:
            for i in range(n):
                self.put(text, self.edges[2 * i], self.edges[2 * i + 1])
            return 0
        self.make_room(text.length)
        cdef char* copy = <char*>memcpy(self.free, text.data, text.length)
        self.free += text.length
        for i in range(n):
            self.push(Key(copy + self.edges[2 * i], self.edges[2 * i + 1] - self.edges[2 * i]))
        return 0

    cdef int put_characters(self, const Text* text) except -1 nogil:
        """Do as `next_token` would, looking up only the characters that were not met lately."""
        cdef int32_t[BLOCK] block
        cdef Py_ssize_t n, stop, i = 0
        cdef uint32_t c
        cdef Text own = text[0]
        self.flush()
        self.recent.resize(N_RECENT, Recent(UINT32_MAX, 0))
        cdef Recent* recent = self.recent.data()
        while i < own.length:
            poll(self.ids.size() // BLOCK, BLOCK)
            n, stop = 0, min(<Py_ssize_t>BLOCK, own.length - i)
            while n < stop:
                c = character(&own, i + n)
                if recent[c % N_RECENT].character != c:
                    break
                block[n] = recent[c % N_RECENT].id
                n += 1
            self.ids.insert(self.ids.end(), &block[0], &block[0] + n)
            i += n
            if n < stop:
                self.put(text, i, i + 1)
                self.flush()
                recent[c % N_RECENT] = Recent(c, self.ids.back())
                i += 1
        return 0

    cdef int scan(self, vector[Text]& texts, Kind kind, vector[int64_t]& offsets) except -1 nogil:
        cdef size_t row
        cdef Text text
        for row in range(texts.size()):
            text = texts[row]
            if kind == CHAR:
                self.put_characters(&text)
            elif kind == WORD:
                self.put_words(&text)
            elif text.kind == 1:
                self.put_at_whitespace(<const uint8_t*>text.data, text.length)
            elif text.kind == 2:
                self.put_at_whitespace(<const uint16_t*>text.data, text.length)
            else:
                self.put_at_whitespace(<const uint32_t*>text.data, text.length)
            offsets.push_back(self.count())
        texts.clear()
        return 0


def prepare_rows(tuple rows not None, prepare, uint32_t plain_below):
    """Apply `prepare` to the strings that may have a character from `plain_below` on."""
    return tuple([
        prepare(row) if isinstance(row, str) and PyUnicode_MAX_CHAR_VALUE(row) >= plain_below
        else row
        for row in rows
    ])


cdef inline void prefetch_ahead(tuple rows, Py_ssize_t number) noexcept:
    """Fetch the tokens of a later list. Each is an object of its own, and seldom in the cache."""
    cdef Py_ssize_t i
    if number + 4 >= len(rows):
        return
    row, later = rows[number + 2], rows[number + 4]
    if type(row) is list and type(later) is list:
        simd.prefetch(PySequence_Fast_ITEMS(later))
        simd.prefetch(PySequence_Fast_ITEMS(later) + len(<list>later))
        for i in range(min(len(<list>row), <Py_ssize_t>MANY)):
            simd.prefetch(PyList_GET_ITEM(row, i))
            simd.prefetch(<char*>PyList_GET_ITEM(row, i) + 48)


def encode(
    tuple rows not None, kind, Vocabulary known not None, Vocabulary novel not None, first_row,
    name="X",
):
    """Return the ids and offsets of rows that are strings or lists of tokens.

    A token that `known` lacks is added to `novel`, and its id is len(known) plus its id there.
    """
    cdef Kind code = KINDS.index(kind)
    cdef vector[Text] texts  # consecutive strings, to be scanned together without the GIL
    cdef vector[int64_t] offsets = [0]
    cdef TokenInterner encoder = TokenInterner(known, novel)
    cdef Text text
    cdef Py_ssize_t number
    for number, row in enumerate(rows):
        if isinstance(row, str):
            view(<str>row, &text)
            texts.push_back(text)
            continue
        encoder.scan(texts, code, offsets)
        prefetch_ahead(rows, number)
        for token in <list?>row:
            if not isinstance(token, str):
                raise RowError(
                    first_row + offsets.size() - 1,
                    f"has the token {token!r:.60} at position {encoder.count() - offsets.back()}, "
                    "but tokens must be strings. Convert it with str() or decode(), or leave it "
                    "out.",
                    name,
                )
            text = text_of(<str>token)
            if PyUnicode_IS_COMPACT_ASCII(token) and text.length <= SHORT:
                encoder.put_short(&text)
            else:
                encoder.put(&text, 0, text.length)
        offsets.push_back(encoder.count())
    if not texts.empty():
        with nogil:
            encoder.scan(texts, code, offsets)
    encoder.flush()
    if not encoder.refused.empty():
        number = np.searchsorted(offsets, encoder.refused[0], "right") - 1
        raise RowError(
            int(first_row + number),
            f"has a token of more than {MAX_TOKEN_LENGTH:,} characters, which is the limit, at "
            f"position {encoder.refused[0] - offsets[number]}. Leave it out, or use a tokenizer "
            "that splits it, such as 'char'.",
            name,
        )
    return (
        to_array(encoder.ids.data(), encoder.ids.size(), np.int32),
        to_array(offsets.data(), offsets.size(), np.int64),
    )


cdef object to_array(const void* data, Py_ssize_t size, dtype):
    array = np.empty(size, dtype)
    cdef uint8_t[::1] memory = array.view(np.uint8)
    if size:
        memcpy(&memory[0], data, memory.shape[0])
    return array
