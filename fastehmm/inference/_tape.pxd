cdef enum:  # as in tape.py
    LEAF
    PRODUCT
    CHOICE
    REPEAT
