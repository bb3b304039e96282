"""The command as a process: `fastehmm` and `python -m fastehmm`."""

import gc
import sys


def run() -> None:
    # Imports make many objects and no garbage, and at exit nothing needs collecting.
    gc.set_threshold(200_000)
    try:
        from .system.blas import start_with_one_blas_thread

        start_with_one_blas_thread()
        from .cli import main

        main(prog_name="fastehmm")
    except KeyboardInterrupt:  # before click can catch it
        sys.exit("\nAborted!")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
