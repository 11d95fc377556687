version: "2"

linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - depguard
  - durationcheck
  - errorlint
  - ginkgolinter
  - gocritic
  - intrange
  - loggercheck
  - misspell
  - nilerr
  - noctx
  - nolintlint
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  - wastedassign
  settings:
    depguard:
      rules:
        all:
          deny:
          - pkg: k8s.io/client-go/util/retry
            desc: it returns nil for a write that was cancelled or timed out; use internal/conflict
    ginkgolinter:
      forbid-focus-container: true
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
      - name: dot-imports
        arguments:
        - allowedPackages: &dsl
          - github.com/onsi/ginkgo/v2
          - github.com/onsi/gomega
          - github.com/onsi/gomega/gstruct
    staticcheck:
      dot-import-whitelist: *dsl
  exclusions:
    presets:
    # Errors from Close, Flush and printing.
    - std-error-handling

formatters:
  enable:
  - gofmt
  - goimports
  settings:
    goimports:
      local-prefixes:
      - github.com/portcullis-capi/portcullis

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
