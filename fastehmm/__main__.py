"""The command as a process: `fastehmm` and `python -m fastehmm`."""

import gc

from .system.blas import start_with_one_blas_thread


def run() -> None:
    start_with_one_blas_thread()
    # Imports make many objects and no garbage, and at exit nothing needs collecting.
    gc.set_threshold(200_000)
    from .cli import main

    try:
        main(prog_name="fastehmm")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
