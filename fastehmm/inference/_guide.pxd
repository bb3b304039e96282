cdef class Guide:
    cdef float* exponents
    cdef const Py_ssize_t[:, ::1] ranges
    cdef Py_ssize_t width, lanes, last_lane
    cdef object _array


cdef inline float* guide_row(Guide guide, Py_ssize_t strip, Py_ssize_t step) noexcept nogil:
    if not guide.ranges[strip, 0] <= step < guide.ranges[strip, 1]:
        return NULL
    step += guide.ranges[strip, 2] - guide.ranges[strip, 0]
    return guide.exponents + step * (guide.width // guide.lanes)
