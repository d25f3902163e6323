# Copy this to .github/workflows/. Point `uses: ./` at the repository and commit that you take cellcheck from.
name: sandbox
on: [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  cellcheck:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: my-sandbox
            contract: contract.yaml
            launcher: ./my-sandbox {cmd}
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          contract: ${{ matrix.contract }}
          launcher: ${{ matrix.launcher }}
          sudo: true
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: cellcheck-${{ matrix.name }}
          path: cellcheck-reports
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: cellcheck-reports/cellcheck.sarif
          # An upload replaces the last one of its category.
          category: cellcheck-${{ matrix.name }}
