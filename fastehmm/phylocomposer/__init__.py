"""The language of DART's phylocomposer: reading it, and printing results in it."""
