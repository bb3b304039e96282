"""`python -m fastehmm`."""

from .cli import main

main(prog_name="fastehmm")
