version: "2"

run:
  relative-path-mode: gomod
  timeout: 10m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - revive
    - unconvert
    - unparam
  exclusions:
    presets:
      # Unchecked Close, Flush and printing.
      - std-error-handling
  settings:
    depguard:
      rules:
        # A rule's pkg is a prefix, unless it ends in $.
        pure:
          list-mode: lax
          files:
            - "${base-path}/shared/kind/scaleset/*.go"
            - "${base-path}/shared/kind/scaleset/lifecycle/*.go"
            - "${base-path}/shared/kind/vm/*.go"
            - "${base-path}/shared/kind/nodepool/*.go"
            - "${base-path}/shared/kind/nodepool/drain/*.go"
            - "${base-path}/shared/kind/machine/*.go"
            - "${base-path}/shared/waves/*.go"
            - "${base-path}/shared/gate/*.go"
            - "${base-path}/shared/scheduler/*.go"
            - "${base-path}/shared/plan/*.go"
            - "${base-path}/shared/request/*.go"
            - "${base-path}/shared/field/*.go"
            - "${base-path}/shared/resource/*.go"
            - "!$test"
          deny:
            - {pkg: "github.com/Azure/", desc: pure packages have no I/O or clock}
            - {pkg: "k8s.io/", desc: pure packages have no I/O or clock}
            - {pkg: "sigs.k8s.io/", desc: pure packages have no I/O or clock}
            - {pkg: "net/http", desc: pure packages have no I/O or clock}
            - {pkg: "os$", desc: pure packages have no I/O or clock}
            - {pkg: "os/", desc: pure packages have no I/O or clock}
            - {pkg: "database/sql", desc: pure packages have no I/O or clock}
            - {pkg: "github.com/azroll/azroll/shared/base/clock", desc: pure packages have no I/O or clock}
            - {pkg: "github.com/azroll/azroll/shared/state/store", desc: pure packages have no I/O or clock}
            - {pkg: "github.com/azroll/azroll/shared/queue", desc: pure packages have no I/O or clock}
            - {pkg: "github.com/azroll/azroll/shared/engine", desc: pure packages have no I/O or clock}
            - {pkg: "github.com/azroll/azroll/shared/kind/nodepool/kube", desc: pure packages have no I/O or clock}
            - {pkg: "github.com/azroll/azroll/shared/kind/kinds", desc: pure packages have no I/O or clock}
        # Imports run down: scaleset, vm, nodepool > scheduler > plan > request > field > resource.
        below-kinds:
          list-mode: lax
          files:
            - "${base-path}/shared/scheduler/*.go"
            - "${base-path}/shared/plan/*.go"
            - "${base-path}/shared/request/*.go"
            - "${base-path}/shared/field/*.go"
            - "${base-path}/shared/resource/*.go"
            - "!$test"
          deny:
            - {pkg: "github.com/azroll/azroll/shared/kind/scaleset", desc: imports run downwards}
            - {pkg: "github.com/azroll/azroll/shared/kind/vm", desc: imports run downwards}
            - {pkg: "github.com/azroll/azroll/shared/kind/nodepool", desc: imports run downwards}
        below-scheduler:
          list-mode: lax
          files:
            - "${base-path}/shared/plan/*.go"
            - "${base-path}/shared/request/*.go"
            - "${base-path}/shared/field/*.go"
            - "${base-path}/shared/resource/*.go"
            - "!$test"
          deny:
            - {pkg: "github.com/azroll/azroll/shared/scheduler", desc: imports run downwards}
        below-plan:
          list-mode: lax
          files:
            - "${base-path}/shared/request/*.go"
            - "${base-path}/shared/field/*.go"
            - "${base-path}/shared/resource/*.go"
            - "!$test"
          deny:
            - {pkg: "github.com/azroll/azroll/shared/plan", desc: imports run downwards}
        below-request:
          list-mode: lax
          files:
            - "${base-path}/shared/field/*.go"
            - "${base-path}/shared/resource/*.go"
            - "!$test"
          deny:
            - {pkg: "github.com/azroll/azroll/shared/request", desc: imports run downwards}
        below-field:
          list-mode: lax
          files:
            - "${base-path}/shared/resource/*.go"
            - "!$test"
          deny:
            - {pkg: "github.com/azroll/azroll/shared/field", desc: imports run downwards}
        kinds:
          list-mode: lax
          files:
            - "${base-path}/shared/kind/scaleset/*.go"
            - "${base-path}/shared/kind/vm/*.go"
            - "${base-path}/shared/kind/nodepool/*.go"
            - "!$test"
          deny:
            - {pkg: "github.com/azroll/azroll/shared/kind/scaleset/", desc: a kind does not import a driver}
            - {pkg: "github.com/azroll/azroll/shared/kind/vm/", desc: a kind does not import a driver}
            - {pkg: "github.com/azroll/azroll/shared/kind/nodepool/driver", desc: a kind does not import a driver}
        engine:
          list-mode: lax
          files:
            - "${base-path}/shared/engine/**"
            - "${base-path}/shared/admission/**"
            - "${base-path}/shared/drift/**"
            - "${base-path}/shared/notify/**"
            - "${base-path}/shared/state/**"
            - "${base-path}/shared/waves/**"
            - "!$test"
          deny:
            - {pkg: "github.com/azroll/azroll/shared/kind/scaleset", desc: only shared/kind/kinds lists the kinds}
            - {pkg: "github.com/azroll/azroll/shared/kind/vm", desc: only shared/kind/kinds lists the kinds}
            - {pkg: "github.com/azroll/azroll/shared/kind/nodepool", desc: only shared/kind/kinds lists the kinds}
            - {pkg: "github.com/azroll/azroll/shared/kind/kinds", desc: only shared/kind/kinds lists the kinds}
        simulator:
          list-mode: lax
          files:
            - "${base-path}/infra/sandbox/cloud/**"
            - "${base-path}/test/ideal/**"
          deny:
            - {pkg: "github.com/azroll/azroll/shared/", desc: the simulator shares no logic with the engine}
        product:
          list-mode: lax
          files:
            - "${base-path}/function-app/**"
            - "${base-path}/handlers/**"
            - "${base-path}/shared/**"
            - "!$test"
          deny:
            - {pkg: "github.com/azroll/azroll/infra/", desc: the function app holds no sandbox code}
            - {pkg: "github.com/azroll/azroll/test/", desc: the function app holds no test code}
        peers:
          list-mode: lax
          files:
            - "$all"
            - "!$test"
          deny:
            - {pkg: "github.com/azroll/azroll/test/peers", desc: only tests use the peers}
