"""Write texts as cells of a CSV file, so that a spreadsheet shows them as they are."""

from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData
from libc.stdint cimport uint32_t
from libcpp.vector cimport vector


cpdef bint is_formula(str cell):
    """Tell whether a spreadsheet may run a cell. Some look past spaces at its start."""
    cdef Py_UCS4 character
    for character in cell:
        if not character.isspace():
            if character in "=+-@＝＋－＠":
                return True
            break
    return len(cell) > 0 and cell[0] in "\t\r"


cpdef str as_text(str cell):
    """Put an apostrophe before what a spreadsheet would otherwise run as a formula."""
    return "'" + cell if is_formula(cell) else cell


cpdef str quoted(str cell, Py_UCS4 separator):
    """Quote a cell, if it needs that. A reader may split at commas, semicolons or tabs."""
    cdef Py_UCS4 character
    cdef bint needs_quotes = len(cell) > 0 and cell[0] == " "
    for character in cell:
        if character == '"':
            return '"' + cell.replace('"', '""') + '"'
        needs_quotes |= character == separator or character in ",;\t\r\n"
    return f'"{cell}"' if needs_quotes else cell


def text_cells(list texts, Py_UCS4 separator):
    """Return the cell for each string, and an empty one for each None."""
    return ["" if text is None else quoted(as_text(text), separator) for text in texts]


def text_rows(object[:, :] table, Py_UCS4 separator):
    """Return the cells of each row of strings and Nones, with separators between them."""
    cdef Py_ssize_t row, column
    cdef Py_UCS4 character
    cdef vector[uint32_t] line
    cdef list rows = []
    for row in range(table.shape[0]):
        line.clear()
        for column in range(table.shape[1]):
            if column:
                line.push_back(separator)
            if (text := table[row, column]) is not None:
                for character in quoted(as_text(text), separator):
                    line.push_back(character)
        rows.append(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, line.data(), line.size()))
    return rows
