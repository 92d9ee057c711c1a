name: Weekly model cost

on:
  schedule:
    - cron: "41 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  cost:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: go run ./formal cost | tee model-cost.txt
        shell: bash # for pipefail
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: model-cost
          path: model-cost.txt
          retention-days: 90
