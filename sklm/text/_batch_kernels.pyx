"""The loop over rows of _batches.py."""


def take_rows(remaining, Py_ssize_t size, Py_ssize_t first, name, Py_ssize_t max_length, check):
    """Return an iterator's next rows, up to `size` items and row ends, and whether more may follow.

    Any row but a string or a list of up to `max_length` becomes `check(row, number, name)`.
    """
    cdef list rows = []
    cdef Py_ssize_t filled = 0
    for row in remaining:
        if type(row) is not str and type(row) is not list or len(row) > max_length:
            row = check(row, first + len(rows), name)
        rows.append(row)
        filled += len(row) + 1
        if filled >= size:
            break
    return tuple(rows), filled >= size
