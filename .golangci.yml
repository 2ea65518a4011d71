version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      # unused misses methods that are called only through a type parameter.
      - {linters: [unused], path: shared/engine/aggregate/}
      - {linters: [unused], path: shared/engine/, text: '\.before is unused'}
      # S2 is part of the stored format. The Parquet reader is GenericReader, which the notice advises.
      - {linters: [staticcheck], text: 'SA1019: (s2\.|parquet\.Reader)'}
  settings:
    staticcheck:
      checks: [all, -QF*, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022] # the default, without refactoring hints
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback # deferred, and a no-op after a commit
        # These add to an error that is already in a list, and return it for chaining.
        - (*sluice/shared/diag.List).Add
        - (*sluice/shared/diag.List).Addf
        - (*sluice/shared/diag.Error).Hint
        - (*sluice/shared/diag.Error).Suggest
    # Data goes one way. Each rule is what a package may not know.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["**/shared/value/**", "**/shared/diag/**", "!$test"]
          deny:
            - {pkg: sluice, desc: values and errors know nothing else}
        syntax:
          list-mode: lax
          files: ["**/shared/syntax/**", "!$test"]
          allow: [sluice/shared/diag]
          deny:
            - {pkg: sluice, desc: syntax knows no types or functions}
        plan:
          list-mode: lax
          files: ["**/shared/plan/**", "!$test"]
          allow: [sluice/shared/value, sluice/shared/diag, sluice/shared/syntax, sluice/shared/builtin]
          deny:
            - {pkg: sluice, desc: a plan knows no bytes}
        builtin:
          list-mode: lax
          files: ["**/shared/builtin/**", "**/shared/udf/**", "!$test"]
          allow: [sluice/shared/value, sluice/shared/diag, sluice/shared/codec]
          deny:
            - {pkg: sluice, desc: functions know no operators}
        engine:
          list-mode: lax
          files: ["**/shared/engine/**", "!$test"]
          allow: [sluice/shared/value, sluice/shared/diag, sluice/shared/syntax, sluice/shared/plan, sluice/shared/builtin, sluice/shared/codec, sluice/shared/udf, sluice/shared/engine]
          deny:
            - {pkg: sluice, desc: the engine does no I/O}
            - {pkg: os, desc: the engine does no I/O}
            - {pkg: net, desc: the engine does no I/O}
        codec:
          list-mode: lax
          files: ["**/shared/codec/**", "!$test"]
          allow: [sluice/shared/value, sluice/shared/diag, sluice/shared/codec, sluice/shared/hub$]
          deny:
            - {pkg: sluice, desc: codecs know no queries}
        job:
          list-mode: lax
          files: ["**/shared/job/**", "!$test"]
          deny:
            - {pkg: sluice/shared/engine, desc: a job is loaded here and run elsewhere}
            - {pkg: sluice/shared/pipeline, desc: a job is loaded here and run elsewhere}
            - {pkg: sluice/shared/state, desc: a job is loaded here and run elsewhere}
            - {pkg: sluice/shared/app, desc: a job is loaded here and run elsewhere}
            - {pkg: sluice/shared/host, desc: a job is loaded here and run elsewhere}
        state:
          list-mode: lax
          files: ["**/shared/state/**", "**/shared/deadletter/**", "!$test"]
          allow: [sluice/shared/value, sluice/shared/hub$, sluice/shared/store$, sluice/shared/state]
          deny:
            - {pkg: sluice, desc: state knows no queries or sinks}
        contracts:
          list-mode: lax
          files: ["**/shared/sink/*.go", "**/shared/hub/*.go", "**/shared/store/*.go", "!$test"]
          allow: [sluice/shared/value, sluice/shared/hub$, sluice/shared/store$]
          deny:
            - {pkg: sluice, desc: a contract knows no adapter}
        no-sdk:
          list-mode: lax
          files: ["**/shared/value/**", "**/shared/diag/**", "**/shared/syntax/**", "**/shared/plan/**", "**/shared/builtin/**", "**/shared/udf/**", "**/shared/engine/**", "**/shared/codec/**", "**/shared/job/**", "**/shared/state/**", "**/shared/deadletter/**", "**/shared/pipeline/**", "**/shared/sink/*.go", "**/shared/hub/*.go", "**/shared/store/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: only adapters know a service}
            - {pkg: database/sql, desc: only adapters know a service}
            - {pkg: github.com/Azure, desc: only adapters know a service}
            - {pkg: github.com/microsoft, desc: only adapters know a service}
            - {pkg: github.com/jackc, desc: only adapters know a service}
            - {pkg: modernc.org, desc: only adapters know a service}
        adapters:
          list-mode: lax
          files: ["$all", "!**/shared/app/**", "!$test"]
          allow: [sluice/shared/sink/rest, sluice/shared/store/memory]
          deny:
            - {pkg: sluice/shared/sink/, desc: only app imports adapters}
            - {pkg: sluice/shared/hub/, desc: only app imports adapters}
            - {pkg: sluice/shared/store/, desc: only app imports adapters}
        flags:
          list-mode: lax
          files: ["**/shared/**", "**/handlers/**", "!$test"]
          deny:
            - {pkg: github.com/spf13, desc: only cmd reads flags}
            - {pkg: flag, desc: only cmd reads flags}
        host:
          list-mode: lax
          files: ["**/shared/host/**", "!$test"]
          deny:
            - {pkg: sluice/shared/syntax, desc: the host knows no queries}
            - {pkg: sluice/shared/plan, desc: the host knows no queries}
            - {pkg: sluice/shared/engine, desc: the host knows no queries}
            - {pkg: sluice/shared/builtin, desc: the host knows no queries}
        console:
          list-mode: lax
          files: ["**/shared/console/**", "!$test"]
          deny:
            - {pkg: github.com/Azure, desc: the console knows no Azure}
        fakes:
          list-mode: lax
          files: ["$all", "!**/bench/**", "!$test"]
          deny:
            - {pkg: sluice/shared/fake, desc: fakes are for tests}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
