"""Felsenstein's pruning. `_recurrence.pxd` states it, and `_batches.pyx` runs it on arrays."""
