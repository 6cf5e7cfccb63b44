# Turn flags into a list of places, eight at a time and without a jump.

from libc.stdint cimport int32_t, uint8_t, uint64_t

from sklm._core.byte_order cimport little_endian


cdef extern from * namespace "sklm" nogil:
    """
    #include <cstdint>
    namespace sklm {
    struct SetBits {
        int32_t of[256][8] = {};
        constexpr SetBits() {
            for (int byte = 0; byte < 256; ++byte) {
                for (int bit = 0, n = 0; bit < 8; ++bit) if (byte >> bit & 1) of[byte][n++] = bit;
            }
        }
    };
    inline void write_set_bits(uint8_t byte, int32_t first, int32_t* __restrict places) {
        static constexpr SetBits set_bits;
        for (int i = 0; i < 8; ++i) places[i] = first + set_bits.of[byte][i];
    }
    }
    """
    # Write eight numbers, which begin with `first` plus the place of each bit that is set.
    void write_set_bits(uint8_t byte, int32_t first, int32_t* places)


cdef inline Py_ssize_t flagged(
    const uint8_t* flags, Py_ssize_t size, int32_t* places
) noexcept nogil:
    """Write where the 1s are among 0s and 1s, and return their number. Both arrays have `size`."""
    cdef Py_ssize_t i, n = 0
    cdef uint64_t eight
    for i in range(0, size & ~7, 8):
        eight = little_endian(flags + i)  # products gather its flags in the top byte, or add them
        write_set_bits(eight * 0x0102040810204080ULL >> 56, <int32_t>i, places + n)
        n += eight * 0x0101010101010101ULL >> 56
    for i in range(size & ~7, size):
        places[n] = <int32_t>i
        n += flags[i]
    return n
