# A tag such as v1.2.3 makes the packages, tries each, and publishes them.
name: release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # Each package is tried in a sealed stage, which needs namespaces and a fresh /proc.
      options: --privileged
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates
      - uses: actions/checkout@v4
      - run: ci/check-packages deb tarball
      - name: The tag names this version
        run: test -f "build/packages/cellcheck-${GITHUB_REF_NAME#v}-linux-$(uname -m).tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            build/packages/*.deb
            build/packages/*.tar.gz
            build/packages/*.oci.tar
            build/packages/SHA256SUMS
            build/packages/SOURCE

  publish:
    needs: packages
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
