"""Find a fitted model's attributes without building their names as strings.

A name such as `-1:lower=the & shape=Aa` has one *piece* for each factor of its template. A piece is
the factor's prefix (`-1:lower`) and an *ending* that the atom gave (`=the`). The index numbers the
endings of each atom, and holds each template's attributes as a trie over those numbers. In tagging,
an ending is then hashed once, however many templates use it.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcmp, memcpy
from libcpp.string cimport npos, string
from libcpp.vector cimport vector

from sklm._core._vocabulary cimport MANY, Key, Vocabulary
from sklm._core.interrupt cimport poll
from sklm.features._attributes cimport FeatureColumn

cdef enum:
    BLOCK = 512  # tokens that go through all templates together
    MAX_HITS = 1 << 22  # partial matches of one cross in one block


cdef struct IndexFactor:
    Py_ssize_t atom, offset
    bint per_word


cdef struct TrieEdge:  # from the pieces so far to the next
    int32_t node, ending


cdef struct PartialMatch:
    int32_t token  # in its block
    int32_t node  # after a template's last factor, the attribute
    float value


ctypedef fused Item:
    PartialMatch
    TrieEdge


cdef struct NumberedColumn:  # a column, with the number of each ending
    const size_t* starts  # NULL if each row has one entry, whose ending may be -1
    const float* values  # NULL if the atom has no column
    const int32_t* endings
    Py_ssize_t outside


@cython.final
cdef class AttributeIndex:
    """The attributes of some groups of templates. Any number of threads may read one."""

    cdef vector[IndexFactor] factors
    cdef vector[string] prefixes  # of each factor
    cdef vector[size_t] templates  # where each one's factors start
    cdef vector[size_t] groups  # where each one's templates start
    cdef list endings  # a vocabulary for each atom
    cdef vector[vector[int32_t]] roots  # for each template, the node of each first ending, or -1
    cdef int32_t n_crossed  # roots of crosses; any other root is itself the attribute
    cdef Vocabulary links  # the node that one leads to is ~id
    cdef vector[int32_t] linked  # the attribute of each link that ends a name

    def __init__(self, groups, Py_ssize_t n_atoms, Vocabulary attributes not None):
        """Take templates as `TemplateExpander` does. No label may contain " &"."""
        cdef IndexFactor factor
        cdef vector[Key] pieces
        cdef size_t number
        cdef int32_t attribute
        self.endings, self.links = [Vocabulary() for _ in range(n_atoms)], Vocabulary()
        self.templates.push_back(0)
        self.groups.push_back(0)
        for group in groups:
            for template in group:
                for prefix, factor.atom, factor.offset, factor.per_word in template:
                    self.prefixes.push_back(prefix)
                    self.factors.push_back(factor)
                self.templates.push_back(self.factors.size())
            self.groups.push_back(self.templates.size() - 1)
        self.roots.resize(self.templates.size() - 1)
        for attribute in range(attributes.size()):
            poll(attribute, 64)
            split(attributes.key(attribute), pieces)
            for number in range(self.roots.size()):
                if self.fits(number, pieces):
                    self.add(number, pieces, attribute)
        for number in range(self.roots.size()):
            self.roots[number].push_back(-1)  # for all further endings

    cdef inline bint fits(self, size_t template, vector[Key]& pieces) noexcept:
        cdef size_t i
        cdef string* prefix = &self.prefixes[self.templates[template]]
        if pieces.size() != self.templates[template + 1] - self.templates[template]:
            return False
        for i in range(pieces.size()):
            if pieces[i].size < prefix[i].size() or memcmp(
                pieces[i].data, prefix[i].data(), prefix[i].size()
            ):
                return False
        return True

    cdef int add(self, size_t template, vector[Key]& pieces, int32_t attribute) except -1:
        cdef size_t i, skipped, first = self.templates[template]
        cdef vector[int32_t]* roots = &self.roots[template]
        cdef TrieEdge link = TrieEdge(0, 0)
        for i in range(pieces.size()):
            skipped = self.prefixes[first + i].size()
            link.ending = (<Vocabulary>self.endings[self.factors[first + i].atom]).add(
                Key(pieces[i].data + skipped, pieces[i].size - skipped)
            )
            if i:
                link.node = ~self.links.add(Key(<const char*>&link, sizeof(TrieEdge)))
                continue
            roots.resize(max(roots.size(), <size_t>link.ending + 1), -1)
            if roots[0][link.ending] < 0:
                roots[0][link.ending] = attribute if pieces.size() == 1 else self.n_crossed
                self.n_crossed += pieces.size() > 1
            link.node = roots[0][link.ending]
        if pieces.size() > 1:
            self.linked.resize(self.links.size())
            self.linked[~link.node] = attribute
        return 0

    def find(
        self, size_t first_group, size_t last_group, dict columns not None,
        const int32_t[::1] words, const int64_t[::1] offsets,
    ):
        """Return a table as `TemplateExpander.expand` does for some groups, of known attributes.

        A template is left out if one of its atoms has no column. The result is None if an ending
        looks like several pieces, or a cross is huge: names must then be spelt out.
        """
        cdef IndexLookup search = IndexLookup(self, words, offsets)
        cdef Py_ssize_t atom, start
        cdef FeatureColumn column
        cdef size_t group
        for atom, column in columns.items():
            if column.text.find(b" &") != npos:
                return None
            search.number_endings(atom, column, self.endings[atom])
        all_starts = np.zeros((last_group - first_group) * words.shape[0] + 1, np.int64)
        cdef int64_t[::1] starts = all_starts
        cdef int64_t* own
        cdef bint complete = True
        with nogil:
            for group in range(first_group, last_group):
                own = &starts[(group - first_group) * words.shape[0]]
                start = 0
                while complete and start < words.shape[0]:
                    poll(start // BLOCK, 64 * BLOCK)
                    complete = search.run(group, start, own + start)
                    start += BLOCK
        return (*search.entries(), all_starts) if complete else None


cdef int split(Key name, vector[Key]& pieces) except -1:
    """Cut a name before each " & ". The piece after one may begin with another ampersand."""
    cdef size_t i = 0, start = 0
    pieces.clear()
    while i + 3 <= name.size:
        if memcmp(name.data + i, b" & ", 3) == 0:
            pieces.push_back(Key(name.data + start, i - start))
            start, i = i, i + 2
        i += 1
    pieces.push_back(Key(name.data + start, name.size - start))
    return 0


cdef inline size_t first_entry(NumberedColumn column, size_t row) noexcept nogil:
    return row if column.starts == NULL else column.starts[row]


cdef inline Item* room_in(vector[Item]& items, size_t size) except NULL nogil:
    """Return room for some items, and keep it for the next block."""
    if items.size() <= size:
        items.resize(size + 1)
    return items.data()


@cython.final
cdef class IndexLookup:
    """The working memory of one call of `AttributeIndex.find`."""

    cdef AttributeIndex index
    cdef const int32_t[::1] all_words
    cdef const int64_t[::1] offsets
    cdef vector[NumberedColumn] sources  # of each atom
    cdef vector[vector[int32_t]] endings
    cdef vector[vector[float]] values
    cdef vector[PartialMatch] found  # in all blocks so far, in the order of their tokens
    # The current block:
    cdef Py_ssize_t start, size, sequence
    cdef int64_t[BLOCK] begins, ends  # of each token's sequence
    cdef int32_t[BLOCK] rows  # of the current factor's column
    cdef size_t n_hits
    cdef vector[PartialMatch] hits, longer
    cdef vector[TrieEdge] links

    def __init__(self, AttributeIndex index, const int32_t[::1] words, const int64_t[::1] offsets):
        self.index, self.all_words, self.offsets = index, words, offsets
        self.sources.resize(len(index.endings))
        self.endings.resize(len(index.endings))
        self.values.resize(len(index.endings))

    cdef int number_endings(
        self, Py_ssize_t atom, FeatureColumn column, Vocabulary known
    ) except -1:
        """Look up the number of each ending in a column."""
        cdef Key[MANY] keys
        cdef size_t i, n, k = 0, size = column.values.size()
        cdef const size_t* ends = column.ends.data()
        self.endings[atom].resize(size)
        while k < size:
            poll(k // MANY, MANY)
            n = min(size - k, <size_t>MANY)
            for i in range(n):
                keys[i] = Key(column.text.data() + ends[k + i], ends[k + i + 1] - ends[k + i])
            known.find_many(keys, n, &self.endings[atom][k])
            k += n
        self.sources[atom] = NumberedColumn(
            column.starts.data(), column.values.data(), self.endings[atom].data(),
            column.starts.size() - 2,
        )
        return self.pad_rows(atom)

    cdef int pad_rows(self, Py_ssize_t atom) except -1:
        """Give each row exactly one entry, if none has more. Its loops then need no branch."""
        cdef NumberedColumn* source = &self.sources[atom]
        cdef const size_t* starts = source.starts
        cdef size_t row, longest = 0, n_rows = source.outside + 1
        for row in range(n_rows):
            longest = max(longest, starts[row + 1] - starts[row])
        if longest > 1:
            return 0
        self.endings[atom].resize(n_rows)
        self.values[atom].resize(n_rows)
        cdef int32_t* endings = self.endings[atom].data()
        cdef float* values = self.values[atom].data()
        for row in reversed(range(n_rows)):  # the last row is never empty
            endings[row] = endings[starts[row]] | -<int32_t>(starts[row] == starts[row + 1])
            values[row] = source.values[starts[row]]
        source[0] = NumberedColumn(NULL, values, endings, source.outside)
        return 0

    cdef bint run(self, size_t group, Py_ssize_t start, int64_t* starts) except -1 nogil:
        """Find the attributes of one block, and write where each of its rows ends."""
        cdef size_t template, f, first, last, n_earlier
        self.select(start)
        self.n_hits = 0
        for template in range(self.index.groups[group], self.index.groups[group + 1]):
            first, last = self.index.templates[template], self.index.templates[template + 1]
            for f in range(first, last):
                if self.sources[self.index.factors[f].atom].values == NULL:
                    break
            else:
                n_earlier = self.n_hits
                self.begin(self.index.factors[first], self.index.roots[template])
                for f in range(first + 1, last):
                    if not self.follow(self.index.factors[f], n_earlier, f + 1 == last):
                        return False
        self.sort(starts)
        return True

    cdef void select(self, Py_ssize_t start) noexcept nogil:
        cdef Py_ssize_t token, sequence = self.sequence if start else 0
        self.start, self.size = start, min(self.all_words.shape[0] - start, <Py_ssize_t>BLOCK)
        for token in range(self.size):
            while self.offsets[sequence + 1] <= start + token:
                sequence += 1
            self.begins[token] = self.offsets[sequence]
            self.ends[token] = self.offsets[sequence + 1]
        self.sequence = sequence

    cdef void locate(self, IndexFactor factor) noexcept nogil:
        """Find the row of its column that a factor has at each token of the block."""
        cdef Py_ssize_t token, place, start = self.start + factor.offset
        cdef int32_t row, inside, outside = <int32_t>self.sources[factor.atom].outside
        cdef const int32_t* words = &self.all_words[0]
        if factor.per_word and not factor.offset:
            memcpy(self.rows, words + start, self.size * sizeof(int32_t))
            return
        for token in range(self.size):
            place = start + token
            inside = -<int32_t>((self.begins[token] <= place) & (place < self.ends[token]))
            row = words[place & inside] if factor.per_word else <int32_t>place
            self.rows[token] = row & inside | outside & ~inside

    cdef int begin(self, IndexFactor factor, vector[int32_t]& all_roots) except -1 nogil:
        """Add the hits of a template's first factor."""
        cdef NumberedColumn source = self.sources[factor.atom]
        cdef const int32_t* roots = all_roots.data()
        cdef size_t k, last = all_roots.size() - 1, size = self.n_hits, room = size + self.size
        cdef int32_t token, row
        self.locate(factor)
        if source.starts != NULL:
            for token in range(self.size):
                room += source.starts[self.rows[token] + 1] - source.starts[self.rows[token]]
        cdef PartialMatch* hits = room_in(self.hits, room)
        for token in range(self.size):
            row = self.rows[token]
            for k in range(first_entry(source, row), first_entry(source, row + 1)):
                hits[size] = PartialMatch(
                    token, roots[min(<size_t>source.endings[k], last)], source.values[k]
                )  # the ending -1 becomes large
                size += hits[size].node >= 0
        self.n_hits = size
        return 0

    cdef bint follow(self, IndexFactor factor, size_t first, bint is_last) except -1 nogil:
        """Replace the hits from `first` on by their crosses with one more factor."""
        cdef NumberedColumn source = self.sources[factor.atom]
        cdef Key[MANY] keys
        cdef int32_t[MANY] ids
        cdef size_t i, k, n, size = 0, kept = first, room = self.n_hits - first
        cdef int32_t row
        cdef PartialMatch hit
        cdef PartialMatch* hits = self.hits.data()
        self.locate(factor)
        if source.starts != NULL:
            for i in range(first, self.n_hits):
                row = self.rows[hits[i].token]
                room += source.starts[row + 1] - source.starts[row]
            if room > MAX_HITS:
                return False
        cdef PartialMatch* longer = room_in(self.longer, room)
        cdef TrieEdge* links = room_in(self.links, room + 1)  # a key needs readable bytes after it
        for i in range(first, self.n_hits):
            hit, row = hits[i], self.rows[hits[i].token]
            for k in range(first_entry(source, row), first_entry(source, row + 1)):
                links[size] = TrieEdge(hit.node, source.endings[k])
                longer[size] = PartialMatch(hit.token, 0, hit.value * source.values[k])
                size += source.endings[k] >= 0
        hits = room_in(self.hits, first + size)
        k = 0
        while k < size:
            n = min(size - k, <size_t>MANY)
            for i in range(n):
                keys[i] = Key(<const char*>&links[k + i], sizeof(TrieEdge))
            self.index.links.find_many(keys, n, ids)
            for i in range(n):
                hits[kept] = PartialMatch(longer[k + i].token, ~ids[i], longer[k + i].value)
                kept += ids[i] >= 0
            k += n
        self.n_hits = kept
        if is_last:
            for i in range(first, kept):
                hits[i].node = self.index.linked[~hits[i].node]
        return True

    cdef int sort(self, int64_t* starts) except -1 nogil:
        """Move the block's hits to those found, keeping the order of each token's."""
        cdef int64_t[BLOCK] places
        cdef Py_ssize_t token
        cdef PartialMatch hit
        for hit in self.hits.data()[:self.n_hits]:
            starts[hit.token + 1] += 1
        for token in range(self.size):
            places[token] = starts[token]
            starts[token + 1] += starts[token]
        self.found.resize(starts[self.size])
        for hit in self.hits.data()[:self.n_hits]:
            self.found[places[hit.token]] = hit
            places[hit.token] += 1
        return 0

    cdef tuple entries(self):
        """Return the values and the attributes of all that was found."""
        cdef size_t i, size = self.found.size()
        all_values, all_ids = np.empty(size, np.float32), np.empty(size, np.int32)
        cdef float[::1] values = all_values
        cdef int32_t[::1] ids = all_ids
        for i in range(size):
            values[i], ids[i] = self.found[i].value, self.found[i].node
        return all_values, all_ids
