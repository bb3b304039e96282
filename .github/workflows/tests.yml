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
        python: ["3.11", "3.12", "3.13", "3.14"]
        environment: [py]
        include:
          - { os: ubuntu-latest, python: "3.13", environment: lint }
          - { os: ubuntu-latest, python: "3.13", environment: checked }
          - { os: ubuntu-latest, python: "3.13", environment: sanitized }
          - { os: ubuntu-latest, python: "3.13", environment: clang }
          - { os: ubuntu-latest, python: "3.13", environment: installed }
          - { os: ubuntu-latest, python: "3.14t", environment: freethreaded }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install the programs that check the exports
        if: runner.os == 'Linux' && matrix.environment == 'py'
        run: sudo apt-get update && sudo apt-get install -y graphviz libfst-tools
      - run: python -m pip install tox
      - run: tox --skip-missing-interpreters false -e ${{ matrix.environment }}
