name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    container: rust:1-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      # The checkout belongs to another user than the container's, and ci/downstream runs git in it.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # ci/conda and ci/windows need micromamba, which Debian 12 does not have.
      - run: |
          curl --fail --silent --show-error --location --output /usr/local/bin/micromamba \
            https://github.com/mamba-org/micromamba-releases/releases/download/2.3.2-0/micromamba-linux-64
          chmod +x /usr/local/bin/micromamba
      - run: .ci/run
