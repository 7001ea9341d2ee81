version: "2"
run:
  build-tags: [full, bench]
  timeout: 10m
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, errorlint, gochecknoinits, misspell, unconvert]
  exclusions:
    # Closing a reader, removing a temporary file and printing have no useful error.
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
