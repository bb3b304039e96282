import tiny


def test_kernel(benchmark):
    assert benchmark(tiny.kernel) > 0
