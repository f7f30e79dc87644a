name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Every test and linter, with PoCL as the OpenCL device.
  debian:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 40
    steps:
      - run: apt-get update && apt-get install -y git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && .ci/run

  # Installation with nothing set by hand, and R CMD check, on each system's current R.
  install:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck
          needs: check
      - run: R CMD INSTALL --clean .
        shell: bash
      - run: bayesgpu::check_gpu_toolchain()
        shell: Rscript {0}
      - uses: r-lib/actions/check-r-package@v2
        env:
          # Hosted machines have no real GPU, so the device tests are left to the job above.
          NOT_CRAN: "false"
