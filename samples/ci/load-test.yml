# A GitHub Actions workflow: are the committed load scripts current, and is the app slower than on main?
#
# It expects the output folder in load/, a runner with loadsmith, Chromium and JMeter, a test system at the variable
# APP_URL, and the data pool in the secret LOAD_USERS, because a pool with passwords is not in git.
name: Load test

on:
  pull_request:
  push:
    branches: [main]

# Two runs against one test system would slow each other down.
concurrency: load-test

permissions:
  contents: read

jobs:
  load-test:
    runs-on: self-hosted
    env:
      APP_URL: ${{ vars.APP_URL }}
    steps:
      - uses: actions/checkout@v4

      - name: Put the data pool in place
        env:
          LOAD_USERS: ${{ secrets.LOAD_USERS }}
        run: printf '%s\n' "$LOAD_USERS" > "$RUNNER_TEMP/users.csv"

      - name: Check that the committed scripts are current
        run: loadsmith convert --out load --check --base-url "$APP_URL" --data "$RUNNER_TEMP/users.csv"

      # Stale scripts have failed the job by now. This writes the pool, and new scripts and a report to review.
      - name: Convert
        if: ${{ !cancelled() }}
        run: loadsmith convert --out load --base-url "$APP_URL" --data "$RUNNER_TEMP/users.csv"

      - name: Run
        run: loadsmith run load --users 50 --duration 10m --results new

      - name: Fetch the results of main
        id: baseline
        uses: actions/cache/restore@v4
        with:
          path: baseline
          key: load-results-${{ github.sha }}
          restore-keys: load-results-

      - name: Compare
        if: steps.baseline.outputs.cache-matched-key != ''
        run: loadsmith compare baseline new

      # The URLs in raw results can hold tokens of the test accounts, and whoever can read the cache can read those.
      - name: Make these results the baseline
        if: github.event_name == 'push'
        run: rm -rf baseline && cp -r new baseline

      - uses: actions/cache/save@v4
        if: github.event_name == 'push'
        with:
          path: baseline
          key: load-results-${{ github.sha }}

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: load-test
          path: |
            load/report.html
            load/session.json
            new/report.html
