# Builds loadsmith for each platform, converts the sample shop with it there, and attaches it to the tag's release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, name: linux-x86_64 }
          - { runner: macos-latest, name: macos-aarch64 }
          - { runner: windows-latest, name: windows-x86_64, ending: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4

      - name: Build
        run: rustup toolchain install stable --profile minimal && cargo +stable build --release --workspace --locked

      # The runners come with Chrome, and with its driver in the folder that CHROMEWEBDRIVER names.
      - name: Convert the sample shop
        env:
          ENDING: ${{ matrix.ending }}
        run: |
          export LOADSMITH_DRIVER="$CHROMEWEBDRIVER/chromedriver$ENDING"
          target/release/sample-shop 18300 &
          trap 'kill $!' EXIT
          curl --silent --retry 10 --retry-connrefused --output /dev/null http://127.0.0.1:18300/
          target/release/loadsmith convert samples/shop/journey.side --data samples/shop/users.csv \
            --base-url http://127.0.0.1:18300 --target jmeter,locust,opensta --out out

      - name: Pack
        env:
          ENDING: ${{ matrix.ending }}
          FOLDER: loadsmith-${{ matrix.name }}
        run: |
          mkdir -p "$FOLDER/completions"
          cp -r "target/release/loadsmith$ENDING" README.md CHANGELOG.md LICENSE docs "$FOLDER"
          target/release/loadsmith man "$FOLDER/man"
          for shell in bash fish powershell zsh; do
            target/release/loadsmith completions "$shell" >"$FOLDER/completions/loadsmith.$shell"
          done
          tar -czf "$FOLDER.tar.gz" "$FOLDER"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: loadsmith-*.tar.gz

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum loadsmith-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md." ./*
