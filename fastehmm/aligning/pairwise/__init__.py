"""An alignment from the posteriors of pairs. docs/whole-family-method.md has the method."""
