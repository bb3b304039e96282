"""Maximum-likelihood models and branch lengths for fixed alignments, with intervals."""
