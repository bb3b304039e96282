#!/bin/sh
# Runs a command whose Python loads modules built with gcc's sanitizers.
# ASan must be loaded first, and needs libstdc++ then for the C++ exceptions inside NumPy and SciPy.
export LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
# Python's own allocator would hide small blocks from ASan, and it frees little at exit.
export PYTHONMALLOC=malloc
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0
export UBSAN_OPTIONS=print_stacktrace=1
exec "$@"
