version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
  settings:
    # Imports point one way: model <- results <- runner <- tui <- main.
    depguard:
      rules:
        model:
          files: ["**/model/**", "!$test"]
          deny:
            - {pkg: sweeptui/results, desc: model imports no other layer}
            - {pkg: sweeptui/runner, desc: model imports no other layer}
            - {pkg: os/exec, desc: model is pure}
            - {pkg: net/http, desc: model is pure}
        results:
          files: ["**/results/**", "!$test"]
          deny:
            - {pkg: sweeptui/runner, desc: results imports only model}
        below-tui:
          files: ["**/model/**", "**/results/**", "**/runner/**", "**/demo/**"]
          list-mode: lax
          allow: [sweeptui/tui/termtest] # test support, like runner/testenv
          deny:
            - {pkg: sweeptui/tui, desc: only main imports tui}
            - {pkg: charm.land, desc: only tui imports the Charm libraries}
            - {pkg: github.com/charmbracelet, desc: only tui imports the Charm libraries}
        demo:
          files: ["**/model/**", "**/results/**", "**/runner/**", "**/tui/**"]
          deny:
            - {pkg: sweeptui/demo, desc: only main imports demo}
formatters:
  enable:
    - gofmt
