"""The public functions, which take trees, sequences and models in any form."""
