name: benchmarks

on:
  pull_request:
  workflow_dispatch:
    inputs:
      against:
        description: The revision to compare with
        default: HEAD~1

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: python -m pip install tox
      - name: Time this revision beside its base
        env:
          AGAINST: ${{ inputs.against || github.event.pull_request.base.sha }}
        run: tox -e benchmarks -- --against "$AGAINST"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: benchmark-results
          path: .benchmarks/tracking/results
          include-hidden-files: true
