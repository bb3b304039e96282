"""What the machine allows: memory, threads, BLAS and optional libraries."""
