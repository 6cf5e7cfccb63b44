"""Turn arrays of spans into the lists that a user gets."""

from sklm.text._batches import token_text
from sklm.text._highlight import Spans
from sklm.text._spans import Span

from libc.stdint cimport int64_t


def collect_spans(
    tuple rows,
    labels,
    const int64_t[::1] owners,  # in: for each span, in order, as are the next two
    const int64_t[::1] kinds,
    const double[::1] confidences,
    const int64_t[:, ::1] edges,  # in: the start and end of its first token, and of its last
):
    """Return the `Spans` of each row. The constructors in Python would take most of the time."""
    cdef list results = []
    cdef Py_ssize_t number, i = 0
    cdef str text
    new_list, new_tuple = list.__new__, tuple.__new__
    for number, row in enumerate(rows):
        if isinstance(row, str):
            text = row
        else:
            text = " ".join([token if type(token) is str else token_text(token) for token in row])
        spans = new_list(Spans)
        spans.text = text
        while i < owners.shape[0] and owners[i] == number:
            start, end = edges[2 * i, 0], edges[2 * i + 1, 1]
            fields = labels[kinds[i]], text[start:end], start, end, confidences[i]
            (<list>spans).append(new_tuple(Span, fields))
            i += 1
        results.append(spans)
    return results
