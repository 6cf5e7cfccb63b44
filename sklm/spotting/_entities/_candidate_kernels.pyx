"""Score the spans of a text that may be names, one row at a time. model.py has the equations.

From each token, three walks go on together until they fail: through the grammar of the names, the
trie of the listed names and the trie of their parts. Most tokens begin no span that matters, and
most rows hold no name. So one pass from a row's end first bounds the odds, as A* search does, and
the walks start and go on only where the bound allows. All odds are logarithms.
"""

import numpy as np

from sklm.spotting._entities import constants
from sklm.spotting._entities._span_kernels import MAX_LENGTH
from sklm.spotting._entities.shape_model import IS_NAME_SHAPE, IS_TITLE_SHAPE, ShapeClass

cimport cython
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memmove
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.interrupt cimport poll
from sklm._core.trellis cimport log_add
from sklm.spotting._entities._automaton_kernels cimport GrammarStep, NgramAutomaton, take_step
from sklm.text._token_trie_kernels cimport Trie, first_node, next_node, trie_of

cdef double MIN_LOG_ODDS = constants.MIN_LOG_ODDS, MAX_SURPRISAL = -log(1e-300)
cdef double SPLIT_CAPITALS_PENALTY = constants.SPLIT_CAPITALS_PENALTY
cdef double JOINED_NAMES_PENALTY = constants.JOINED_NAMES_PENALTY
cdef double LISTED_LOG_ODDS = constants.LISTED_LOG_ODDS
cdef double LOG_DEFAULT_PRIOR = log(constants.DEFAULT_PRIOR)
cdef double LANGUAGE_MODEL_WEIGHT = constants.LANGUAGE_MODEL_WEIGHT
cdef double SLACK = 1e-3  # added to a bound, which rounds otherwise than the odds do
cdef double[2] PRUNED = [0, -INFINITY]  # to add in place of a branch
cdef int32_t STOP = ShapeClass.STOP
cdef int64_t KEYS_PER_START = MAX_LENGTH + 1

cdef enum:  # the columns of a WordTable
    SLOT_SCORE = 2
    SYMBOL = 1
    LISTED_ID = 2
    PART_ID = 3
    CODES_PER_ENTITY = 3

cdef enum:
    PREFETCHED = 32  # tokens ahead, whose words are fetched

cdef struct Token:
    const double* scores  # its word's rows in a WordTable
    const int32_t* codes
    double surprisal  # under the background
    int32_t shape
    uint8_t is_initial  # its capital may only mark the start of a sentence
    uint8_t splits_capitals  # it and the token before both have a capital that may mark a name

cdef struct Candidate:
    int64_t start, stop
    int64_t kind  # an entity type, or that plus their number for a generic phrase
    double odds


cdef inline bint comes_first(const Candidate& a, const Candidate& b) noexcept nogil:
    if a.start != b.start:
        return a.start < b.start
    return a.stop < b.stop if a.stop != b.stop else a.kind < b.kind


@cython.final
cdef class EntitySearch:
    """One entity type's part of a search. Its grammar is walked, or has found its spans before."""

    cdef Py_ssize_t number, n_entities, max_length
    cdef double log_prior
    cdef Trie listed, parts
    cdef tuple indexes  # own the memory behind those
    cdef const double[::1] log_weights
    cdef const double[:, ::1] log_shares, boundary_scores
    cdef NgramAutomaton automaton
    cdef vector[double] bounds  # for each token of a row, the most that going on past it can add
    cdef vector[Py_ssize_t] starts  # the tokens to walk from, last first
    cdef Py_ssize_t n_starts
    cdef const int64_t[::1] keys
    cdef const double[::1] odds
    cdef Py_ssize_t n_read  # of those

    def __init__(self, entity, number, n_entities, max_length, log_prior, n_tokens, spans):
        self.number, self.n_entities = number, n_entities
        self.max_length, self.log_prior = max_length, log_prior
        self.indexes = entity.listed.trie.index, entity.parts.trie.index
        self.listed, self.log_weights = trie_of(self.indexes[0]), entity.listed.log_weights
        self.parts, self.log_shares = trie_of(self.indexes[1]), entity.parts.log_shares
        self.boundary_scores = entity.boundary_scores
        if spans is None:
            self.automaton = entity.grammar.automaton(n_tokens)
        else:
            self.keys, self.odds = spans

    cdef int survey(self, const Token* tokens, Py_ssize_t n) except -1 nogil:
        """Fill `bounds` and `starts` for a row, and tell whether it may hold a name."""
        if self.bounds.size() < <size_t>n:
            self.bounds.resize(n)
            self.starts.resize(n)
        cdef double* bounds = self.bounds.data()
        cdef Py_ssize_t* starts = self.starts.data()
        cdef Py_ssize_t i, n_starts = 0
        if self.automaton is None or self.automaton.ceilings is None:
            for i in range(n):
                bounds[i], starts[i] = INFINITY, n - 1 - i
            self.n_starts = n
            return True
        cdef Py_ssize_t slot = SLOT_SCORE + self.number, column = CODES_PER_ENTITY * self.number
        cdef Py_ssize_t symbol, end = self.automaton.n_symbols, following = end
        cdef const double* as_first = &self.boundary_scores[0, 0]
        cdef const double* as_last = &self.boundary_scores[1, 0]
        cdef const double* ceilings = &self.automaton.ceilings[0, 0]
        cdef const GrammarStep* first_steps = self.automaton.steps.data()
        cdef double floor = MIN_LOG_ODDS, least = floor - self.log_prior - SLACK
        cdef double ahead = -INFINITY, best = -INFINITY, gain, prefix, bound, going_on, alone
        cdef const Token* token
        for i in range(n - 1, -1, -1):
            token = &tokens[i]
            symbol, gain = token.codes[column + SYMBOL], token.surprisal + token.scores[slot]
            going_on = bounds[i] = ahead + ceilings[symbol * (end + 1) + following]
            ahead = gain + max(going_on, ceilings[symbol * (end + 1) + end] + as_last[token.shape])
            prefix, following = first_steps[symbol].log_proba + gain, symbol
            alone = first_steps[symbol].log_end + as_last[token.shape]
            bound = prefix + as_first[token.shape] + max(alone, going_on + PRUNED[prefix <= floor])
            if self.begins_listed(token, min(n - i, self.max_length)):
                bound = INFINITY
            starts[n_starts], best = i, max(best, bound)
            n_starts += bound > least
        self.n_starts = n_starts
        return best + self.log_prior + SLACK > 0

    cdef inline bint begins_listed(self, const Token* tokens, Py_ssize_t n) noexcept nogil:
        """Tell whether some tokens begin with a listed name."""
        cdef Py_ssize_t i = 1, column = CODES_PER_ENTITY * self.number + LISTED_ID
        cdef int32_t node = first_node(&self.listed, tokens[0].codes[column])
        while node and self.log_weights[node] == -INFINITY:
            node = next_node(&self.listed, node, tokens[i].codes[column]) if i < n else 0
            i += 1
        return node

    cdef int scan(
        self, const Token* tokens, Py_ssize_t n, int64_t first, vector[Candidate]& found
    ) except -1 nogil:
        """Add the spans of a surveyed row, whose tokens are numbered from `first`, in order."""
        cdef bint walks = self.automaton is not None, alive
        cdef Py_ssize_t slot = SLOT_SCORE + self.number, column = CODES_PER_ENTITY * self.number
        cdef const double* as_first = &self.boundary_scores[0, 0]
        cdef const double* as_last = &self.boundary_scores[1, 0]
        cdef double least = MIN_LOG_ODDS - self.log_prior, prefix, whole, surprisal, needed
        cdef Py_ssize_t i, start, last, stop
        cdef int32_t state, listed, part
        cdef const Token* token
        cdef GrammarStep* step
        cdef int64_t key
        for i in range(self.n_starts - 1, -1, -1):
            poll(i, 32 * self.max_length)
            start = self.starts[i]
            token, last, stop = &tokens[start], start, min(start + self.max_length, n)
            listed = first_node(&self.listed, token.codes[column + LISTED_ID])
            part = first_node(&self.parts, token.codes[column + PART_ID])
            state, prefix, surprisal, alive = 0, 0, 0, True
            needed = least - SLACK - as_first[token.shape]
            while True:
                whole = -INFINITY
                if not walks:
                    key = (first + start) * KEYS_PER_START
                    if self.has_key(key + last - start + 1, key + last - start + 2):
                        whole = self.odds[self.n_read]
                        self.n_read += 1
                    alive = self.has_key(key, key + KEYS_PER_START)
                elif alive:
                    step = take_step(self.automaton, state, token.codes[column + SYMBOL])
                    prefix += step.log_proba + (token.surprisal + token.scores[slot])
                    state, whole = step.following, prefix + step.log_end
                    alive = (prefix > MIN_LOG_ODDS) & (
                        (prefix + self.bounds[last] > needed) | (listed != 0)
                    )
                whole += as_first[tokens[start].shape] + as_last[token.shape]
                surprisal += token.surprisal
                if listed or whole > least:
                    self.add(
                        found, &tokens[start], last + 1 - start, first + start, whole, listed, part,
                        surprisal,
                    )
                last, token = last + 1, token + 1
                if last == stop or not (alive or listed):
                    break
                if listed:
                    listed = next_node(&self.listed, listed, token.codes[column + LISTED_ID])
                if part:
                    part = next_node(&self.parts, part, token.codes[column + PART_ID])
        return 0

    cdef inline bint has_key(self, int64_t low, int64_t high) noexcept nogil:
        return self.n_read < self.keys.shape[0] and low <= self.keys[self.n_read] < high

    cdef inline int add(
        self, vector[Candidate]& found, const Token* tokens, Py_ssize_t length, int64_t start,
        double odds, int32_t listed, int32_t part, double surprisal,
    ) except -1 nogil:
        """Add a span as a name, and as a generic phrase, where its odds are not negligible."""
        if not MIN_LOG_ODDS < odds < INFINITY:
            odds = -INFINITY
        # What many names have in common, such as "State Park", does not name anything.
        cdef double generic = odds + self.log_shares[part, 1] + self.log_prior
        odds += self.log_shares[part, 0]
        # A listed name gets a minimum score, unless it is a single word that begins a sentence.
        cdef double as_listed = self.log_weights[listed] + surprisal
        if listed and as_listed > MIN_LOG_ODDS:
            if length > 1 or not tokens[0].is_initial:
                as_listed = max(as_listed, LISTED_LOG_ODDS * length - LOG_DEFAULT_PRIOR)
            odds = log_add(odds, as_listed)
        odds += self.log_prior
        cdef double penalty = SPLIT_CAPITALS_PENALTY * (
            tokens[0].splits_capitals + tokens[length].splits_capitals
        )
        if odds > MIN_LOG_ODDS:
            found.push_back(Candidate(start, start + length, self.number, odds - penalty))
        if generic > MIN_LOG_ODDS:
            found.push_back(
                Candidate(start, start + length, self.number + self.n_entities, generic - penalty)
            )
        return 0


@cython.final
cdef class CandidateSearch:
    """A text, whose ids count through the rows of two word tables."""

    cdef const int32_t[::1] ids
    cdef const int64_t[::1] offsets
    cdef const double[:, ::1] known_scores, novel_scores, log_transitions
    cdef const int32_t[:, ::1] known_codes, novel_codes
    cdef const double[::1] mixed_in  # each token's probability by a language model, or none
    cdef const uint8_t[::1] is_title, is_name
    cdef vector[Token] tokens  # of one row, and one for its end
    cdef vector[Candidate] found
    cdef vector[int64_t] first_stops, last_starts

    def __init__(self, sequences, known, novel, log_transitions, mixed_in):
        self.ids, self.offsets = sequences
        self.known_scores, self.known_codes = known.scores, known.codes
        self.novel_scores, self.novel_codes = novel.scores, novel.codes
        self.log_transitions, self.mixed_in = log_transitions, mixed_in
        self.is_title, self.is_name = IS_TITLE_SHAPE.view(np.uint8), IS_NAME_SHAPE.view(np.uint8)

    cdef Py_ssize_t read_row(self, Py_ssize_t row) except -1 nogil:
        """Fill `tokens`, and return how many the row has."""
        cdef Py_ssize_t i, word, first = self.offsets[row], n = self.offsets[row + 1] - first
        cdef Py_ssize_t n_known = self.known_codes.shape[0]
        cdef int32_t shape, before = STOP
        cdef uint8_t is_initial, is_marked, was_marked = False
        cdef double score, proba
        cdef Token* token
        if self.tokens.size() <= <size_t>n:
            self.tokens.resize(n + 1)
        for i in range(n):
            poll(first + i, 8)
            word = self.ids[min(first + i + PREFETCHED, self.ids.shape[0] - 1)]
            if word < n_known:
                simd.prefetch(&self.known_scores[word, 0])
                simd.prefetch(&self.known_codes[word, 0])
            word, token = self.ids[first + i], &self.tokens[i]
            if word < n_known:
                token.scores, token.codes = &self.known_scores[word, 0], &self.known_codes[word, 0]
            else:
                word -= n_known
                token.scores, token.codes = &self.novel_scores[word, 0], &self.novel_codes[word, 0]
            shape = token.codes[0]
            is_initial = self.is_title[shape] & (before == STOP)
            is_marked = self.is_name[shape] & (is_initial ^ 1)
            score = token.scores[is_initial] + self.log_transitions[before, shape]
            if self.mixed_in.shape[0]:
                proba = exp(score)
                score = log(proba + LANGUAGE_MODEL_WEIGHT * (self.mixed_in[first + i] - proba))
            token.surprisal, token.shape = min(-score, MAX_SURPRISAL), shape
            token.is_initial, token.splits_capitals = is_initial, is_marked & was_marked
            before, was_marked = shape, is_marked
        self.tokens[n].splits_capitals = False
        return n

    def grammar_input(self, Py_ssize_t entity):
        """Return each token's symbol for an entity type, and what it adds to a span's odds."""
        all_symbols, all_scores = np.empty(len(self.ids), np.int32), np.empty(len(self.ids))
        cdef int32_t[::1] symbols = all_symbols
        cdef double[::1] scores = all_scores
        cdef Py_ssize_t row, i
        cdef Token* token
        with nogil:
            for row in range(self.offsets.shape[0] - 1):
                for i in range(self.read_row(row)):
                    token, i = &self.tokens[i], self.offsets[row] + i
                    symbols[i] = token.codes[CODES_PER_ENTITY * entity + SYMBOL]
                    scores[i] = token.surprisal + token.scores[SLOT_SCORE + entity]
        return all_symbols, all_scores

    def find(self, list entities, list spans, double log_prior, Py_ssize_t max_length):
        """Return the starts, stops, kinds and odds of the spans that can affect a name, in order.

        `spans` has for each entity type the sorted keys and the odds of what its grammar has
        found, or None if that is an n-gram model.
        """
        cdef Py_ssize_t row, n, i, n_before, n_entities = len(entities)
        searches = [
            EntitySearch(entities[i], i, n_entities, max_length, log_prior, len(self.ids), spans[i])
            for i in range(n_entities)
        ]
        cdef vector[void*] each
        cdef bint may_hold_name
        for search in searches:
            each.push_back(<void*>search)
        with nogil:
            for row in range(self.offsets.shape[0] - 1):
                n = self.read_row(row)
                may_hold_name = False
                for i in range(n_entities):
                    may_hold_name |= (<EntitySearch>each[i]).survey(self.tokens.data(), n)
                if not may_hold_name:
                    continue
                n_before = self.found.size()
                for i in range(n_entities):
                    (<EntitySearch>each[i]).scan(
                        self.tokens.data(), n, self.offsets[row], self.found
                    )
                if n_entities > 1:
                    sort(self.found.begin() + n_before, self.found.end(), comes_first)
                self.keep_clusters(n_before, n_entities)
        integers, all_odds = np.empty((3, self.found.size()), np.int64), np.empty(self.found.size())
        cdef int64_t[:, ::1] out = integers
        cdef double[::1] odds = all_odds
        cdef Candidate span
        for i in range(odds.shape[0]):
            span = self.found[i]
            out[0, i], out[1, i], out[2, i], odds[i] = span.start, span.stop, span.kind, span.odds
        return (*integers, all_odds)

    cdef int keep_clusters(self, size_t first, Py_ssize_t n_entities) except -1 nogil:
        """From `first` on, keep each cluster of overlapping spans with a name above even odds."""
        cdef Candidate* spans = self.found.data()
        cdef size_t last, n_kept = first, size = self.found.size()
        cdef int64_t reach
        cdef bint has_name
        while first < size:
            last, reach, has_name = first, spans[first].stop, False
            while last < size and spans[last].start < reach:
                reach = max(reach, spans[last].stop)
                has_name |= (spans[last].kind < n_entities) & (spans[last].odds > 0)
                last += 1
            if has_name:
                self.penalise_joined(spans + first, last - first, reach, n_entities)
                memmove(spans + n_kept, spans + first, (last - first) * sizeof(Candidate))
                n_kept += last - first
            first = last
        self.found.resize(n_kept)
        return 0

    cdef int penalise_joined(
        self, Candidate* spans, size_t size, int64_t reach, Py_ssize_t n_entities
    ) except -1 nogil:
        """Penalise the spans that begin with one likely name and end with another, apart from it.

        Names come in groups, as in "Zion National Park and Arches National Park". One long name
        would pay the prior only once.
        """
        cdef int64_t origin = spans[0].start, a, b, is_likely
        cdef size_t i
        self.first_stops.assign(reach - origin + 1, reach)
        self.last_starts.assign(reach - origin + 1, 0)
        for i in range(size):
            a, b = spans[i].start - origin, spans[i].stop - origin
            is_likely = (spans[i].kind < n_entities) & (spans[i].odds > 0)
            self.first_stops[a] = min(self.first_stops[a], b + (1 - is_likely) * reach)
            self.last_starts[b] = max(self.last_starts[b], a * is_likely)
        for i in range(size):
            a, b = spans[i].start - origin, spans[i].stop - origin
            spans[i].odds -= JOINED_NAMES_PENALTY * (self.first_stops[a] < self.last_starts[b])
        return 0
