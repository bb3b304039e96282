"""From unaligned sequences to an alignment: up the tree, then by resampling node after node."""
