"""Times a git revision beside the working tree, for any project with pytest-benchmark tests."""
