"""Large families: each sequence is laid on a scaffold, and then they are merged up a tree."""
