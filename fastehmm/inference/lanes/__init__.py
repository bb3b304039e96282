"""Many pairs of sequences at once, a pair in each vector lane. docs/lattice.md has the scheme."""
