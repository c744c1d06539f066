name: macOS and Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: The wheel
        run: python packaging/dev.py wheel
      - name: The tests
        if: ${{ !cancelled() }}
        run: python packaging/dev.py test
      - name: The bundle
        if: ${{ !cancelled() }}
        run: python packaging/dev.py bundle
