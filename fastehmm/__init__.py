"""Fast, exact evolutionary HMMs."""
