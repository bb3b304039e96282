"""The vector loops, compiled with the flags that setup.py gives this name."""

include "_loops.pxi"
