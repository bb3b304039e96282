"""A project to try `fastehmm benchmarks` on."""


def kernel():
    return sum(range(1000))
