"""Search lattices of tokens, keeping one state for each context that reaches a node.

The kernel knows no language model. It writes down what it needs scored, and its owner answers.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.algorithm cimport nth_element, reverse
from libcpp.queue cimport priority_queue
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from sklm._core.interrupt cimport poll

cdef enum:
    NONE = -1  # also fills a context before the first token
    END = -2
    QUERY_SIZE = 1 << 18  # words of memory that new steps may fill before they are scored


ctypedef pair[double, int32_t] Ranked


cdef struct State:
    double best  # the score of the best path to here
    int32_t source  # the state before, on that path
    int32_t arc  # the last arc of that path
    int32_t steps  # the first of a chain of all steps to here
    int32_t unasked  # the first of them that is in no query yet


cdef struct Step:  # an arc, taken from one state
    double score
    int32_t source, target, arc, next


cdef struct Detour:  # follow an earlier path back to the step's target, and then take the step
    int32_t path, step


cdef object _array(const int32_t* values, Py_ssize_t size):
    return np.array(<const int32_t[:size]>values) if size else np.empty(0, np.int32)


@cython.final
cdef class Search:
    """The search of several lattices, whose nodes are numbered one after the other.

    The arcs into node ``v`` are ``incoming[v]`` to ``incoming[v + 1]``, and each starts at an
    earlier node of its lattice. The last node of a lattice has one arc, whose token is END.
    At most ``beams[v]`` states go on from a node.
    """

    cdef const int64_t[::1] nodes, incoming, offsets
    cdef const int32_t[::1] starts, tokens, beams
    cdef const double[::1] costs
    cdef Py_ssize_t width, limit, n_scored
    cdef bint packs, keeps
    cdef double weight
    cdef vector[State] states
    cdef vector[Step] steps
    cdef vector[int32_t] contexts  # `width` tokens for each state
    cdef vector[int32_t] alive, first_alive, n_alive  # the states of each node that go on
    cdef vector[int32_t] active, next_node, crowded, slots
    cdef vector[int32_t] asked, stream, rows, wanted  # the query

    def __init__(
        self, nodes, incoming, starts, tokens, offsets, costs, beams,
        *, weight, width, packs, keeps, limit,
    ):
        """Begin a search that tells states apart by their last `width` tokens.

        With `packs` the model sees no further back either, so that many contexts can share a row
        of the query. `keeps` stores every step, which runners-up and posteriors need.
        """
        self.nodes, self.incoming, self.starts = nodes, incoming, starts
        self.tokens, self.offsets, self.costs = tokens, offsets, costs
        self.weight, self.width, self.beams = weight, width, beams
        self.packs, self.keeps, self.limit = packs, keeps, limit
        cdef int32_t row, n_rows = <int32_t>self.nodes.shape[0] - 1
        self.first_alive.resize(self.nodes[n_rows])
        self.n_alive.resize(self.nodes[n_rows])
        self.contexts.resize(n_rows * self.width, NONE)
        for row in range(n_rows):
            self.states.push_back(State(0, NONE, NONE, NONE, NONE))
            self.alive.push_back(row)
            self.first_alive[self.nodes[row]], self.n_alive[self.nodes[row]] = row, 1
            self.next_node.push_back(<int32_t>self.nodes[row] + 1)
            self.active.push_back(n_rows - 1 - row)

    @property
    def done(self):
        """Whether every lattice has been searched to its end."""
        return self.active.empty()

    def ask(self):
        """Go on as far as is possible without scores.

        Return sequences, as ids and offsets, and the places wanted among the scores of their
        tokens and ends. Raise OverflowError if the search outgrows its limit.
        """
        cdef vector[int32_t] waiting
        cdef int32_t row, node
        cdef Py_ssize_t size = 0
        with nogil:
            while size < QUERY_SIZE and not self.active.empty():
                row = self.active.back()
                node = self.next_node[row]
                self.next_node[row] += 1
                size += self.reach(node)
                if node + 1 == self.nodes[row + 1]:
                    self.active.pop_back()
                elif self.n_alive[node] > self.beams[node] and node + 2 < self.nodes[row + 1]:
                    self.crowded.push_back(node)  # pruning must wait for the scores
                    waiting.push_back(row)
                    self.active.pop_back()
            self.active.insert(self.active.end(), waiting.begin(), waiting.end())
            self.write_query()
        return (
            _array(self.stream.data(), self.stream.size()),
            _array(self.rows.data(), self.rows.size()).astype(np.int64),
            _array(self.wanted.data(), self.wanted.size()),
        )

    cdef Py_ssize_t reach(self, int32_t node) except -1 nogil:
        """Take each arc into a node from each living state at its start. Return their size."""
        cdef Py_ssize_t arc, i, first, length, n_steps = 0, size = 0, n_slots = 4
        cdef int32_t source, target, first_new = <int32_t>self.states.size()
        cdef State* state
        for arc in range(self.incoming[node], self.incoming[node + 1]):
            length = self.offsets[arc + 1] - self.offsets[arc]
            n_steps += self.n_alive[self.starts[arc]]
            size += self.n_alive[self.starts[arc]] * (self.width + length + 6)
        if size + self.contexts.size() + 6 * (self.steps.size() + first_new) > <size_t>self.limit:
            with gil:
                raise OverflowError(node)
        while n_slots < 2 * n_steps:
            n_slots *= 2
        self.slots.assign(n_slots, NONE)
        for arc in range(self.incoming[node], self.incoming[node + 1]):
            first = self.first_alive[self.starts[arc]]
            length = self.offsets[arc + 1] - self.offsets[arc]
            for i in range(first, first + self.n_alive[self.starts[arc]]):
                source = self.alive[i]
                target = self.follow(source, &self.tokens[self.offsets[arc]], length)
                state = &self.states[target]
                self.steps.push_back(Step(0, source, target, <int32_t>arc, state.steps))
                state.steps = state.unasked = <int32_t>self.steps.size() - 1
        self.first_alive[node] = <int32_t>self.alive.size()
        self.n_alive[node] = <int32_t>self.states.size() - first_new
        for target in range(first_new, <int32_t>self.states.size()):
            self.alive.push_back(target)
        return size

    cdef inline int32_t follow(
        self, int32_t source, const int32_t* tokens, Py_ssize_t length
    ) except -1 nogil:
        """Return the state, at the node being reached, that some tokens lead to."""
        cdef Py_ssize_t i, width = self.width, new = self.contexts.size()
        cdef bint ends = length and tokens[0] == END
        cdef uint64_t code = 0, mask = self.slots.size() - 1
        cdef int32_t token, state
        for i in range(length, length + width):
            token = self.contexts[source * width + i] if i < width else tokens[i - width]
            token = NONE if ends else token
            self.contexts.push_back(token)
            code = (code + <uint64_t>token) * 0x9E3779B97F4A7C15ULL
        code >>= 32
        while self.slots[code & mask] != NONE:
            state, i = self.slots[code & mask], 0
            while i < width and self.contexts[state * width + i] == self.contexts[new + i]:
                i += 1
            if i == width:
                self.contexts.resize(new)
                return state
            code += 1
        state = self.slots[code & mask] = <int32_t>self.states.size()
        self.states.push_back(State(-INFINITY, NONE, NONE, NONE, NONE))
        return state

    cdef int write_query(self) except -1 nogil:
        """Write the new steps as trails, in which each supplies the context of the next."""
        cdef Py_ssize_t last, first, i
        cdef int32_t step
        self.asked.clear()
        self.stream.clear()
        self.wanted.clear()
        self.rows.assign(1, 0)
        for last in range(<Py_ssize_t>self.steps.size() - 1, self.n_scored - 1, -1):
            if self.states[self.steps[last].target].unasked != last:
                continue
            first, step = self.asked.size(), <int32_t>last
            while step != NONE:
                self.asked.push_back(step)
                self.states[self.steps[step].target].unasked = self.steps[step].next
                step = self.states[self.steps[step].source].unasked if self.packs else NONE
            reverse(self.asked.begin() + first, self.asked.end())
            self.write_context(self.steps[self.asked[first]].source)
            for i in range(first, <Py_ssize_t>self.asked.size()):
                self.write_arc(self.steps[self.asked[i]].arc)
        self.rows.push_back(<int32_t>self.stream.size())
        return 0

    cdef inline int write_context(self, int32_t state) except -1 nogil:
        cdef const int32_t* context = self.contexts.data() + state * self.width
        cdef Py_ssize_t i
        if not self.packs or (self.width and context[0] == NONE):
            if <Py_ssize_t>self.stream.size() > self.rows.back():
                self.rows.push_back(<int32_t>self.stream.size())
        for i in range(self.width):
            if context[i] != NONE:
                self.stream.push_back(context[i])
        return 0

    cdef inline int write_arc(self, int32_t arc) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(self.offsets[arc], self.offsets[arc + 1]):
            self.wanted.push_back(<int32_t>(self.stream.size() + self.rows.size() - 1))
            if self.tokens[i] == END:
                self.rows.push_back(<int32_t>self.stream.size())
            else:
                self.stream.push_back(self.tokens[i])
        return 0

    def answer(self, const double[::1] scores):
        """Take the finite scores that `ask` wanted, extend the best paths, and prune."""
        cdef Py_ssize_t i, _, used = 0
        cdef int32_t node
        cdef double total
        cdef Step* step
        cdef State* target
        with nogil:
            for i in range(<Py_ssize_t>self.asked.size()):
                step, total = &self.steps[self.asked[i]], 0
                for _ in range(self.offsets[step.arc + 1] - self.offsets[step.arc]):
                    total += scores[used]
                    used += 1
                step.score = self.weight * total - self.costs[step.arc]
            for i in range(self.n_scored, <Py_ssize_t>self.steps.size()):
                step = &self.steps[i]
                target, total = &self.states[step.target], self.states[step.source].best
                total += step.score
                if total > target.best or target.source == NONE:
                    target.best, target.source, target.arc = total, step.source, step.arc
            if not self.keeps:
                self.steps.clear()
            self.n_scored = self.steps.size()
            for node in self.crowded:
                self.prune(node)
            self.crowded.clear()

    cdef int prune(self, int32_t node) except -1 nogil:
        cdef vector[Ranked] ranked
        cdef int32_t* alive = &self.alive[self.first_alive[node]]
        cdef Py_ssize_t i, n_kept = 0
        for i in range(self.n_alive[node]):
            ranked.push_back(Ranked(-self.states[alive[i]].best, alive[i]))
        nth_element(ranked.begin(), ranked.begin() + self.beams[node], ranked.end())
        for i in range(self.n_alive[node]):  # in their order, so that ties break alike everywhere
            if Ranked(-self.states[alive[i]].best, alive[i]) < ranked[self.beams[node]]:
                alive[n_kept] = alive[i]
                n_kept += 1
        self.n_alive[node] = <int32_t>n_kept
        return 0

    cdef int32_t last_state(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t node = self.nodes[row + 1] - 1
        return self.alive[self.first_alive[node]] if self.n_alive[node] else NONE

    def paths(self, Py_ssize_t k):
        """Return the `k` best paths of each lattice: their rows, scores, lengths and arcs.

        Read from its end, a path is a better one with one more detour, after which it follows
        the best steps. So each path that is found offers only the detours beyond its own.
        """
        cdef vector[int32_t] rows, bounds, arcs, visited
        cdef vector[double] scores
        cdef vector[Detour] detours
        cdef priority_queue[Ranked] queue
        cdef Py_ssize_t row, rank, i
        cdef int32_t state, other
        cdef double score, loss
        cdef Step step
        bounds.push_back(0)
        with nogil:
            for row in range(self.nodes.shape[0] - 1):
                state = self.last_state(row)
                if state == NONE:
                    continue
                score, queue = self.states[state].best, priority_queue[Ranked]()
                detours.clear()
                for rank in range(k):
                    if rank:
                        if queue.empty():
                            break
                        score, other = queue.top().first, -queue.top().second
                        queue.pop()
                        step, i = self.steps[detours[other].step], bounds[detours[other].path]
                        while visited[i] != step.target:
                            arcs.push_back(arcs[i])
                            visited.push_back(visited[i])
                            i += 1
                        arcs.push_back(step.arc)
                        visited.push_back(step.target)
                        state = step.source
                    while self.states[state].source != NONE:
                        poll(arcs.size())
                        arcs.push_back(self.states[state].arc)
                        visited.push_back(state)
                        other = self.states[state].steps if rank + 1 < k else NONE
                        while other != NONE:
                            step = self.steps[other]
                            if step.source != self.states[state].source or step.arc != arcs.back():
                                loss = self.states[step.source].best + step.score
                                loss = self.states[state].best - loss
                                queue.push(Ranked(score - loss, -<int32_t>detours.size()))
                                detours.push_back(Detour(<int32_t>rows.size(), other))
                            other = step.next
                        state = self.states[state].source
                    if 2 * arcs.size() + 6 * detours.size() > <size_t>self.limit:
                        with gil:
                            raise OverflowError(self.nodes[row])
                    rows.push_back(<int32_t>row)
                    scores.push_back(score)
                    bounds.push_back(<int32_t>arcs.size())
            for i in range(<Py_ssize_t>rows.size()):
                reverse(arcs.begin() + bounds[i], arcs.begin() + bounds[i + 1])
        return (
            _array(rows.data(), rows.size()),
            np.array(scores, np.float64),
            np.diff(_array(bounds.data(), bounds.size())),
            _array(arcs.data(), arcs.size()),
        )

    def posteriors(self):
        """Return the share of its lattice's paths, weighted by exp(score), that take each arc."""
        result = np.zeros(self.costs.shape[0])
        cdef double[::1] out = result
        cdef vector[double] forward, mass, shares  # shares: of each step in its target's sum
        cdef Py_ssize_t state, row, i
        cdef double top, total
        forward.resize(self.states.size())
        mass.resize(self.states.size())
        shares.resize(self.steps.size())
        with nogil:
            for state in range(self.nodes.shape[0] - 1, <Py_ssize_t>self.states.size()):
                poll(state)
                top, total, i = -INFINITY, 0, self.states[state].steps
                while i != NONE:
                    shares[i] = forward[self.steps[i].source] + self.steps[i].score
                    top, i = max(top, shares[i]), self.steps[i].next
                i = self.states[state].steps
                while i != NONE:
                    shares[i] = exp(shares[i] - top) if shares[i] < top else 1
                    total, i = total + shares[i], self.steps[i].next
                forward[state] = top + log(total) if total > 1 else top
                i = self.states[state].steps
                while i != NONE:
                    shares[i], i = shares[i] / total, self.steps[i].next
            for row in range(self.nodes.shape[0] - 1):
                if self.last_state(row) != NONE:
                    mass[self.last_state(row)] = 1
            for i in range(<Py_ssize_t>self.steps.size() - 1, -1, -1):
                total = mass[self.steps[i].target] * shares[i]
                mass[self.steps[i].source] += total
                out[self.steps[i].arc] += total
        return result
