name: Checks

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  nox:
    name: ${{ matrix.sessions }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", sessions: lint types tests }
          - { python: "3.12", sessions: smoke-3.12 }
          - { python: "3.13", sessions: smoke-3.13 }
          - { python: "3.14", sessions: smoke-3.14 }
          - { python: "3.11", sessions: postgres encrypted }
          - { python: "3.11", sessions: browser }
          - { python: "3.11", sessions: install_wheels install_without_langchain install_sql_patterns install_spanish }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: sudo apt-get update -q && sudo apt-get install -q -y postgresql pgbouncer
      - run: pip install "nox[uv]"
      - run: nox --error-on-missing-interpreters --sessions ${{ matrix.sessions }}

  long:
    name: ${{ matrix.arguments }}
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        arguments: [--sessions full, --sessions stress, --tags installs]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update -q && sudo apt-get install -q -y postgresql pgbouncer
      - run: pip install "nox[uv]"
      - run: nox ${{ matrix.arguments }}
