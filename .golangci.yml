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
        # An executor is reached only through the registry.
        executors:
          files: ["$all", "!$test", "!**/runner/executor/registry/*"]
          list-mode: lax
          allow: [sweeptui/runner/executor/registry]
          deny:
            - {pkg: sweeptui/runner/executor/, desc: only the registry knows an executor by name}
        behind-executor:
          files: ["**/runner/executor/**", "!$test"]
          deny:
            - {pkg: sweeptui/runner$, desc: an executor knows nothing of its callers}
            - {pkg: sweeptui/runner/supervisor, desc: an executor knows nothing of its callers}
            - {pkg: sweeptui/runner/job, desc: an executor knows nothing of what it runs}
        # InferenceX is a client of the trial lifecycle, not a path through it.
        core:
          files: ["**/runner/*.go", "**/runner/job/**", "**/runner/supervisor/**", "**/runner/policy/**", "**/runner/executor/**", "!$test"]
          deny:
            - {pkg: sweeptui/model/inferencex, desc: the core does not know InferenceX}
            - {pkg: sweeptui/runner/inferencex, desc: the core does not know InferenceX}
        # These decide, and touch nothing.
        pure:
          files: ["**/runner/policy/**", "**/results/stats/**", "**/results/rank/**", "**/results/report/**",
                  "**/results/effects/**", "**/results/grid/**", "**/results/trend/**", "**/results/diagnosis/**", "!$test"]
          list-mode: lax
          allow: [sweeptui/runner/policy]
          deny:
            - {pkg: os, desc: this package is pure}
            - {pkg: net/http, desc: this package is pure}
            - {pkg: sweeptui/results/store, desc: this package is pure}
            - {pkg: sweeptui/results/export, desc: this package is pure}
            - {pkg: sweeptui/runner, desc: this package is pure}
        judgement:
          files: ["**/results/stats/**", "**/results/rank/**", "**/results/effects/**", "**/results/trend/**", "**/results/diagnosis/**", "!$test"]
          deny:
            - {pkg: sweeptui/results/report, desc: "statistics and verdicts do not know how they are shown"}
        # A screen gets a snapshot from a Source, and hands back actions.
        screens:
          files: ["**/tui/screen/**", "**/tui/ui/**", "**/tui/action/**", "!$test"]
          deny:
            - {pkg: sweeptui/tui$, desc: a screen does not know its parent}
            - {pkg: sweeptui/tui/screen/, desc: a screen does not know its siblings}
            - {pkg: sweeptui/tui/source/, desc: a screen does not know which source it shows}
            - {pkg: sweeptui/results/stats, desc: a screen renders results/report}
        through-source:
          files: ["**/tui/*.go", "**/tui/screen/**", "**/tui/ui/**", "**/tui/action/**", "!$test"]
          deny:
            - {pkg: sweeptui/results/store, desc: the screens read a run through a Source}
            - {pkg: sweeptui/runner, desc: the screens steer a run through a Source}
        demo:
          files: ["**/model/**", "**/results/**", "**/runner/**", "**/tui/**"]
          deny:
            - {pkg: sweeptui/demo, desc: only main imports demo}
formatters:
  enable:
    - gofmt
