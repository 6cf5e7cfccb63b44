# Read the arrays of a query table, plain or packed. `packed` describes the packed ones.
#
# A large mapped table is not checked when it is loaded. So every number that is read here and
# then serves as an index is brought into range, and no logarithm is NaN or infinity.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from sklm._core.byte_order cimport little_endian

cdef enum:
    OFFSET_BLOCK = 64


cdef struct IntColumn:
    const uint8_t* data
    int width  # in bits; 32 for a plain array of int32


cdef struct OffsetColumn:
    IntColumn values
    const int32_t* blocks  # of a PackedOffsets, whose distances are then the values
    uint64_t last_bit  # where the last of those may start
    uint32_t total


cdef struct ChildRange:
    int32_t low, width


cdef struct LogColumn:
    const float* values
    IntColumn codes  # where each entry is in `values`; without data, at its own index
    int32_t last_code


cdef inline int32_t symbol_of(int32_t token, int32_t end) noexcept nogil:
    return token if <uint32_t>token < <uint32_t>end else end + 1


cdef inline const uint8_t* address(IntColumn column, Py_ssize_t i) noexcept nogil:
    return column.data + (i * column.width >> 3)


cdef inline uint64_t bits_at(const uint8_t* data, uint64_t bit, int width) noexcept nogil:
    return little_endian(data + (bit >> 3)) >> (bit & 7) & (1ULL << width) - 1


cdef inline int32_t unpacked(IntColumn column, Py_ssize_t i) noexcept nogil:
    return <int32_t>bits_at(column.data, i * column.width, column.width)


cdef inline int32_t integer_at(IntColumn column, Py_ssize_t i) noexcept nogil:
    return (<const int32_t*>column.data)[i] if column.width == 32 else unpacked(column, i)


cdef inline int64_t on_line(const int32_t* block, Py_ssize_t place) noexcept nogil:
    return block[0] + ((<int64_t>block[2] - block[0]) * place >> 6)


cdef inline int distance_width(const int32_t* block) noexcept nogil:
    return <uint32_t>block[3] - <uint32_t>block[1] & 63


cdef inline uint64_t distance_bit(OffsetColumn column, Py_ssize_t i) noexcept nogil:
    cdef const int32_t* block = column.blocks + 2 * (i >> 6)
    cdef uint64_t first = 64 * <uint64_t><uint32_t>block[1]
    return min(first + (i & 63) * distance_width(block), column.last_bit)


cdef inline uint32_t offset_at(OffsetColumn column, Py_ssize_t i) noexcept nogil:
    if column.blocks == NULL:
        return min(<uint32_t>integer_at(column.values, i), column.total)
    cdef const int32_t* block = column.blocks + 2 * (i >> 6)
    cdef int width = distance_width(block)
    cdef uint64_t distance = bits_at(column.values.data, distance_bit(column, i), width)
    return min(<uint32_t>(on_line(block, i & 63) + distance - (1ULL << width >> 1)), column.total)


cdef inline const uint8_t* offset_address(OffsetColumn column, Py_ssize_t i) noexcept nogil:
    if column.blocks == NULL:
        return address(column.values, i)
    return column.values.data + (distance_bit(column, i) >> 3)


cdef inline ChildRange children_of(OffsetColumn column, Py_ssize_t parent) noexcept nogil:
    cdef int32_t low = offset_at(column, parent), high = offset_at(column, parent + 1)
    return ChildRange(low, max(high - low, 0))


cdef inline const void* log_address(LogColumn column, Py_ssize_t i) noexcept nogil:
    if column.codes.data == NULL:
        return column.values + i
    return address(column.codes, i)


cdef inline float log_at(LogColumn column, Py_ssize_t i) noexcept nogil:
    if column.codes.data != NULL:
        i = min(unpacked(column.codes, i), column.last_code)
    return column.values[i] if column.values[i] < INFINITY else -INFINITY


cdef inline IntColumn integers_of(column) except *:
    """Point at an array of int32 or a PackedIds, which the caller keeps alive."""
    cdef const uint8_t[::1] packed
    cdef const int32_t[::1] plain
    if hasattr(column, "width"):
        packed = column.data
        return IntColumn(&packed[0], column.width)
    plain = column
    return IntColumn(<const uint8_t*>&plain[0], 32)


cdef inline OffsetColumn offsets_of(column, uint32_t total) except *:
    """Point at either of those or at a PackedOffsets, which the caller keeps alive."""
    if not hasattr(column, "blocks"):
        return OffsetColumn(integers_of(column), NULL, 0, total)
    cdef const uint8_t[::1] data = column.data
    cdef const int32_t[:, ::1] blocks = column.blocks
    return OffsetColumn(IntColumn(&data[0], 0), &blocks[0, 0], 8 * (data.shape[0] - 8), total)


cdef inline LogColumn logs_of(column) except *:
    """Point at an array of float32 or a CodedLogs, which the caller keeps alive."""
    cdef bint coded = hasattr(column, "codes")
    cdef const float[::1] values = column.values if coded else column
    cdef LogColumn logs
    logs.values, logs.last_code = &values[0], <int32_t>values.shape[0] - 1
    logs.codes = integers_of(column.codes) if coded else IntColumn(NULL, 0)
    return logs
