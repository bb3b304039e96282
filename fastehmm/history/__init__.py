"""The history of a fixed alignment: its gaps, residues and events; and simulated ones."""
