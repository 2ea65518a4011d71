version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, lll, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      # unused misses methods that are called only through a type parameter.
      - {linters: [unused], path: shared/query/engine/aggregate/}
      # S2 is part of the stored format. The Parquet reader is GenericReader, which the notice advises.
      - {linters: [staticcheck], text: 'SA1019: (s2\.|parquet\.Reader)'}
  settings:
    lll: {line-length: 120, tab-width: 4}
    staticcheck:
      checks: [all, -QF*, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022] # the default, without refactoring hints
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback # deferred, and a no-op after a commit
        # These add to an error that is already in a list, and return it for chaining.
        - (*sluice/shared/query/diag.List).Add
        - (*sluice/shared/query/diag.List).Addf
        - (*sluice/shared/query/diag.Error).Hint
        - (*sluice/shared/query/diag.Error).Suggest
    # Data goes through the folders of shared/ one way. A folder may import only those before it.
    depguard:
      rules:
        query:
          list-mode: lax
          files: ["**/shared/query/**", "!$test"]
          allow: [sluice/shared/query]
          deny:
            - {pkg: sluice, desc: "the order is query, format, runtime, connect, app, workbench"}
        format:
          list-mode: lax
          files: ["**/shared/format/**", "!$test"]
          allow: [sluice/shared/query, sluice/shared/format]
          deny:
            - {pkg: sluice, desc: "the order is query, format, runtime, connect, app, workbench"}
        runtime:
          list-mode: lax
          files: ["**/shared/runtime/**", "!$test"]
          allow: [sluice/shared/query, sluice/shared/format, sluice/shared/runtime]
          deny:
            - {pkg: sluice, desc: "the order is query, format, runtime, connect, app, workbench"}
        connect:
          list-mode: lax
          files: ["**/shared/connect/**", "!$test"]
          allow: [sluice/shared/query, sluice/shared/format, sluice/shared/runtime, sluice/shared/connect]
          deny:
            - {pkg: sluice, desc: "the order is query, format, runtime, connect, app, workbench"}
        app:
          list-mode: lax
          files: ["**/shared/app/**", "!$test"]
          allow: [sluice/shared/query, sluice/shared/format, sluice/shared/runtime, sluice/shared/connect, sluice/shared/app]
          deny:
            - {pkg: sluice, desc: "the order is query, format, runtime, connect, app, workbench"}
        query-does-no-io:
          list-mode: lax
          files: ["**/shared/query/**", "!$test"]
          deny:
            - {pkg: os, desc: a query does no I/O}
            - {pkg: net, desc: a query does no I/O}
            - {pkg: io/fs, desc: a query does no I/O}
        only-connectors-know-services:
          list-mode: lax
          files: ["**/shared/query/**", "**/shared/format/**", "**/shared/runtime/**", "!$test"]
          deny:
            - {pkg: net/http, desc: only connectors know a service}
            - {pkg: database/sql, desc: only connectors know a service}
            - {pkg: github.com/Azure, desc: only connectors know a service}
            - {pkg: github.com/microsoft, desc: only connectors know a service}
            - {pkg: github.com/jackc, desc: only connectors know a service}
            - {pkg: modernc.org, desc: only connectors know a service}
        flags:
          list-mode: lax
          files: ["**/shared/**", "**/handlers/**", "!$test"]
          deny:
            - {pkg: github.com/spf13, desc: only cmd reads flags}
            - {pkg: flag, desc: only cmd reads flags}
        testkit:
          list-mode: lax
          files: ["$all", "!**/bench/**", "!**/shared/testkit/**", "!$test"]
          deny:
            - {pkg: sluice/shared/testkit, desc: the test kit is for tests}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
