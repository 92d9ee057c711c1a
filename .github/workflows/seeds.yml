name: Nightly seeds

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  DST_SEEDS: 500

jobs:
  seeds:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      # A failure prints the command that replays it.
      - run: go run ./cmd/pleat sim --seeds "$DST_SEEDS"

  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - run: .ci/fuzz 60s
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: failing-inputs
          path: "**/testdata/fuzz"
