name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    name: ${{ matrix.environment }}, Python ${{ matrix.python }}, ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.14", "3.15"]
        environment: [py]
        include:
          - { os: ubuntu-latest, python: "3.15", environment: lint }
          - { os: ubuntu-latest, python: "3.14", environment: lowest }
          - { os: ubuntu-latest, python: "3.14", environment: callers }
          - { os: ubuntu-latest, python: "3.15", environment: checked }
          - { os: ubuntu-latest, python: "3.15", environment: sanitized }
          - { os: ubuntu-latest, python: "3.15", environment: clang }
          - { os: ubuntu-latest, python: "3.14", environment: installed }
          - { os: ubuntu-latest, python: "3.15", environment: installed }
          - { os: ubuntu-latest, python: "3.14t", environment: freethreaded }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - name: Install the programs that the tests compare with
        if: runner.os == 'Linux' && matrix.environment == 'py'
        run: sudo apt-get update && sudo apt-get install -y graphviz indelible iqtree libfst-tools paml
      - run: python -m pip install tox
      - run: tox --skip-missing-interpreters false -e ${{ matrix.environment }}
