openapi: 3.1.0
info:
  title: azroll controller
  version: "1"
  description: Plans, starts, reports on and steers rollouts. No reply holds a secret.
servers:
  - url: /api
paths:
  /me:
    get:
      operationId: me
      summary: Say who the controller takes the caller to be
      security: [{entra: [Rollout.Reader]}, {entra: [Rollout.Operator]}, {entra: [Rollout.Approver]}]
      responses:
        "200": {$ref: "#/components/responses/Caller"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Failed"}
  /plan:
    post:
      operationId: plan
      summary: Plan a request, changing nothing
      description: A request with an inline secret needs Rollout.Operator.
      requestBody: {$ref: "#/components/requestBodies/Request"}
      security: [{entra: [Rollout.Reader]}, {entra: [Rollout.Operator]}, {entra: [Rollout.Approver]}]
      responses:
        "200": {$ref: "#/components/responses/Plan"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
  /rollouts:
    get:
      operationId: list
      summary: List the rollouts
      security: [{entra: [Rollout.Reader]}, {entra: [Rollout.Operator]}, {entra: [Rollout.Approver]}]
      responses:
        "200": {$ref: "#/components/responses/List"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Failed"}
    post:
      operationId: submit
      summary: Start a rollout
      description: >-
        The same name and content again is the same rollout. The controller plans
        after it answers, so a rollout that it took may still end as refused.
      parameters:
        - name: expect
          in: query
          description: Refuse any plan with another digest.
          schema: {type: string, minLength: 1}
      requestBody: {$ref: "#/components/requestBodies/Request"}
      security: [{entra: [Rollout.Operator]}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
  /rollouts/{name}:
    parameters: [{$ref: "#/components/parameters/Name"}]
    get:
      operationId: status
      summary: Show a rollout
      security: [{entra: [Rollout.Reader]}, {entra: [Rollout.Operator]}, {entra: [Rollout.Approver]}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Failed"}
  /rollouts/{name}/history:
    parameters: [{$ref: "#/components/parameters/Name"}]
    get:
      operationId: history
      summary: List a rollout's events
      security: [{entra: [Rollout.Reader]}, {entra: [Rollout.Operator]}, {entra: [Rollout.Approver]}]
      responses:
        "200": {$ref: "#/components/responses/History"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Failed"}
  /rollouts/{name}/pause:
    parameters: [{$ref: "#/components/parameters/Name"}]
    post:
      operationId: pause
      summary: Start nothing new
      security: [{entra: [Rollout.Operator]}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
  /rollouts/{name}/resume:
    parameters: [{$ref: "#/components/parameters/Name"}]
    post:
      operationId: resume
      summary: Go on with a paused rollout
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Resumption"}
      security: [{entra: [Rollout.Operator]}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
  /rollouts/{name}/cancel:
    parameters: [{$ref: "#/components/parameters/Name"}]
    post:
      operationId: cancel
      summary: End a rollout where it stands
      security: [{entra: [Rollout.Operator]}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
  /rollouts/{name}/rollback:
    parameters: [{$ref: "#/components/parameters/Name"}]
    post:
      operationId: rollback
      summary: Return to the previous values
      security: [{entra: [Rollout.Operator]}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
  /rollouts/{name}/retry:
    parameters: [{$ref: "#/components/parameters/Name"}]
    post:
      operationId: retry
      summary: Plan again and do what is left
      requestBody:
        description: The request again, if it has inline secrets.
        content:
          application/json: {schema: {$ref: "#/components/schemas/Request"}}
          application/yaml: {schema: {$ref: "#/components/schemas/Request"}}
      security: [{entra: [Rollout.Operator]}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
  /rollouts/{name}/approve:
    parameters: [{$ref: "#/components/parameters/Name"}]
    post:
      operationId: approve
      summary: Release the waiting wave, for one digest only
      description: Refused with plan_changed for any digest but the gate's, and with not_authorized for whoever submitted or retried the rollout.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Release"}
      security: [{entra: [Rollout.Approver]}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
  /drift:
    get:
      operationId: drift
      summary: Report each target's last check
      security: [{entra: [Rollout.Reader]}, {entra: [Rollout.Operator]}, {entra: [Rollout.Approver]}]
      responses:
        "200": {$ref: "#/components/responses/Drift"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Failed"}
    post:
      operationId: compare
      summary: Compare targets with requests now, changing nothing
      description: At most 8 MiB. A request with an inline secret needs Rollout.Operator.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Comparison"}
      security: [{entra: [Rollout.Reader]}, {entra: [Rollout.Operator]}, {entra: [Rollout.Approver]}]
      responses:
        "200": {$ref: "#/components/responses/Drift"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/NotSignedIn"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
components:
  securitySchemes:
    entra:
      type: http
      scheme: bearer
      description: An Entra access token for the controller. Each operation lists the app roles of which it needs one.
  parameters:
    Name: {name: name, in: path, required: true, schema: {type: string}}
  requestBodies:
    Request:
      required: true
      content:
        application/json: {schema: {$ref: "#/components/schemas/Request"}}
        application/yaml: {schema: {$ref: "#/components/schemas/Request"}}
  responses:
    Caller:
      description: The verified caller.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Caller"}
    Plan:
      description: The plan. A target that would be refused has a refusal.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Plan"}
    List:
      description: Every rollout, newest first.
      content:
        application/json:
          schema: {type: array, items: {$ref: "#/components/schemas/Summary"}}
    Rollout:
      description: The rollout as it now stands.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Rollout"}
    History:
      description: The events, oldest first.
      content:
        application/json:
          schema: {type: array, items: {$ref: "#/components/schemas/Event"}}
    Drift:
      description: Every target that was checked.
      content:
        application/json:
          schema: {type: array, items: {$ref: "#/components/schemas/Drift"}}
    Invalid:
      description: invalid_request or unsupported. For a change request, problems lists each mistake.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
    NotSignedIn:
      description: not_signed_in. App Service may answer first, with a body of its own.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
    Forbidden:
      description: missing_role, cross_site or authentication_off.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
    NotFound:
      description: no_such_rollout.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
    Refused:
      description: Nothing was changed, for a reason such as name_taken or wrong_state.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
    TooLarge:
      description: too_large.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
    Failed:
      description: internal_error, as when Azure or the table cannot be reached.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
  schemas:
    Request:
      type: object
      description: A change request as in a file, of at most 1 MiB and with no _file keys. `azroll schema` prints its full schema.
      required: [name]
      oneOf: [{required: [target]}, {required: [waves]}]
    State:
      enum: [queued, waiting, running, paused, rolling_back, succeeded, partial, refused, rolled_back, stopped, failed, cancelled]
    Action: {type: string, description: "What a machine must undergo, such as none or reimage."}
    Amount: {type: string, description: "A count or a percentage, such as 2 or 20%."}
    Duration: {type: string, description: Such as 1h30m.}
    Window: {type: string, description: "Such as Sat,Sun 02:00-06:00 UTC."}
    ResourceID: {type: string, pattern: ^/subscriptions/}
    Time: {type: string, format: date-time}
    Resumption:
      type: object
      additionalProperties: false
      properties:
        skip: {type: array, items: {type: string}}
        strategy: {type: array, items: {type: string, description: "KEY=VALUE"}}
    Release:
      type: object
      additionalProperties: false
      required: [digest]
      properties:
        digest: {type: string, description: "That of the rollout's gate."}
    Comparison:
      type: object
      additionalProperties: false
      required: [requests]
      properties:
        requests: {type: array, minItems: 1, maxItems: 100, items: {oneOf: [{$ref: "#/components/schemas/Request"}, {type: string, description: "A request file's text."}]}}
    Reason:
      type: object
      required: [reason_code, reason]
      properties:
        reason_code: {type: string, description: "For programs."}
        reason: {type: string, description: "For people."}
    Failure:
      type: object
      allOf: [{$ref: "#/components/schemas/Reason"}]
      properties:
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
    Problem:
      type: object
      required: [message]
      properties:
        line: {type: integer}
        column: {type: integer}
        field: {type: string}
        message: {type: string}
        unsupported: {type: boolean}
    Caller:
      type: object
      required: [name, id, roles, version]
      properties:
        name: {type: string}
        id: {type: string, description: "The Entra object ID."}
        roles: {type: array, items: {enum: [Rollout.Reader, Rollout.Operator, Rollout.Approver]}}
        version: {type: string, description: "The controller's."}
    Summary:
      type: object
      allOf: [{$ref: "#/components/schemas/Reason"}]
      required: [name, state, subject, submitted]
      properties:
        name: {type: string}
        state: {$ref: "#/components/schemas/State"}
        needs_person: {type: boolean, description: "True while it is paused or waits for an approval."}
        subject: {type: string}
        by: {type: string}
        submitted: {$ref: "#/components/schemas/Time"}
        ended: {$ref: "#/components/schemas/Time"}
    Rollout:
      type: object
      allOf: [{$ref: "#/components/schemas/Summary"}]
      required: [at_rest, targets, now]
      properties:
        at_rest: {type: boolean, description: "True once it has ended or needs a person. Until then, keep watching."}
        next: {type: array, items: {$ref: "#/components/schemas/Suggestion"}}
        targets: {type: array, items: {$ref: "#/components/schemas/Target"}}
        now: {$ref: "#/components/schemas/Time"}
        waves: {type: array, items: {$ref: "#/components/schemas/Wave"}}
        gate: {$ref: "#/components/schemas/Gate"}
    Wave:
      type: object
      allOf: [{$ref: "#/components/schemas/Reason"}]
      required: [name, state, max_parallel]
      properties:
        name: {type: string}
        state: {$ref: "#/components/schemas/State"}
        max_parallel: {type: integer}
        bake: {$ref: "#/components/schemas/Duration"}
        bake_until: {$ref: "#/components/schemas/Time"}
        needs_approval: {type: boolean}
        approved: {$ref: "#/components/schemas/Approval"}
    Approval:
      type: object
      required: [by, at, digest]
      properties:
        by: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        digest: {type: string}
    Gate:
      type: object
      description: The wave that waits for an approval now. A rollout of one target has a wave with no name.
      required: [wave, digest]
      properties:
        wave: {type: string}
        digest: {type: string}
    Suggestion:
      type: object
      required: [command, effect]
      properties:
        command: {type: string}
        effect: {type: string}
    Target:
      type: object
      allOf: [{$ref: "#/components/schemas/Reason"}]
      required: [id, state, machines, finished, total, time_left]
      properties:
        id: {$ref: "#/components/schemas/ResourceID"}
        state: {$ref: "#/components/schemas/State"}
        wave: {type: string}
        capacity: {type: array, items: {$ref: "#/components/schemas/Sample"}}
        stage: {type: string}
        plan: {$ref: "#/components/schemas/PlannedTarget"}
        machines: {type: array, items: {$ref: "#/components/schemas/Machine"}}
        finished: {type: integer}
        total: {type: integer}
        time_left: {$ref: "#/components/schemas/Duration"}
        notes: {type: array, items: {type: string}}
    Sample:
      type: object
      required: [time, healthy, floor]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        healthy: {type: integer}
        floor: {type: integer, description: "The fewest healthy machines that the budget allows."}
    Machine:
      type: object
      required: [id, phase]
      properties:
        id: {type: string}
        zone: {type: string}
        phase: {enum: [pending, acting, verifying, done, unchanged, skipped, failed]}
        down: {type: boolean}
        detail: {type: string}
        started: {$ref: "#/components/schemas/Time"}
        ended: {$ref: "#/components/schemas/Time"}
    Event:
      type: object
      required: [time, kind, message]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        target: {$ref: "#/components/schemas/ResourceID"}
        kind: {type: string}
        message: {type: string}
        by: {type: string, description: "For a call to this API, the verified caller as NAME (OBJECT ID)."}
    Plan:
      type: object
      required: [name, digest, targets]
      properties:
        name: {type: string}
        digest: {type: string}
        targets: {type: array, items: {$ref: "#/components/schemas/PlannedTarget"}}
        waves: {type: array, items: {$ref: "#/components/schemas/PlannedWave"}}
    PlannedWave:
      type: object
      required: [name, max_parallel, digest]
      properties:
        name: {type: string}
        max_parallel: {type: integer}
        bake: {$ref: "#/components/schemas/Duration"}
        approval: {type: boolean}
        digest: {type: string}
    PlannedTarget:
      type: object
      required: [id, kind, digest, changes, machines, action, strategy, window, estimate]
      properties:
        id: {$ref: "#/components/schemas/ResourceID"}
        kind: {type: string}
        digest: {type: string}
        wave: {type: string}
        approval: {type: boolean}
        owner_window: {$ref: "#/components/schemas/Window"}
        refusal: {$ref: "#/components/schemas/Reason"}
        changes: {type: [array, "null"], items: {$ref: "#/components/schemas/Change"}}
        inherited: {type: array, items: {$ref: "#/components/schemas/Change"}}
        machines: {type: [array, "null"], items: {$ref: "#/components/schemas/PlannedMachine"}}
        action: {$ref: "#/components/schemas/Action"}
        strategy: {$ref: "#/components/schemas/Strategy"}
        ceiling: {$ref: "#/components/schemas/Amount"}
        window: {type: integer}
        health: {type: string}
        no_signal: {type: boolean}
        alert_delay: {type: string}
        undrained: {type: boolean}
        checks: {type: array, items: {$ref: "#/components/schemas/Check"}}
        running: {type: integer, description: How many machines run. The window is a part of them.}
        removes: {type: integer, description: How many machines Azure chooses and deletes for a lower count.}
        losses: {type: array, items: {type: string}, description: What is gone for good.}
        restores: {type: array, items: {type: string}, description: What an earlier rollout left suspended and this one puts back.}
        irreversible: {type: array, items: {type: string}}
        notes: {type: array, items: {type: string}}
        estimate: {$ref: "#/components/schemas/Duration"}
    PlannedMachine:
      type: object
      required: [id, action]
      properties:
        id: {type: string}
        zone: {type: string}
        action: {$ref: "#/components/schemas/Action"}
        why: {type: string}
        skipped: {type: boolean}
    Change:
      type: object
      required: [field, action]
      properties:
        field: {type: string}
        from: {type: string}
        to: {type: string}
        action: {$ref: "#/components/schemas/Action"}
    Check:
      type: object
      required: [name, outcome]
      properties:
        name: {type: string}
        outcome: {enum: [passed, failed, unchecked]}
        detail: {type: string}
    Strategy:
      type: object
      required: [max_unavailable, max_surge, canary, cross_zone, min_healthy_time, health_timeout, max_failures, on_failure, drain, drain_timeout, force, delete_emptydir_data]
      properties:
        max_unavailable: {$ref: "#/components/schemas/Amount"}
        max_surge: {$ref: "#/components/schemas/Amount"}
        canary: {type: integer}
        cross_zone: {type: boolean}
        min_healthy_time: {$ref: "#/components/schemas/Duration"}
        health: {type: string, enum: [auto, agent]}
        min_watch_time: {$ref: "#/components/schemas/Duration"}
        health_timeout: {$ref: "#/components/schemas/Duration"}
        max_failures: {type: integer}
        on_failure: {type: string}
        alerts: {type: array, items: {$ref: "#/components/schemas/ResourceID"}}
        window: {$ref: "#/components/schemas/Window"}
        max_disruption: {$ref: "#/components/schemas/Action"}
        drain: {type: string}
        drain_timeout: {$ref: "#/components/schemas/Duration"}
        force: {type: boolean}
        delete_emptydir_data: {type: boolean}
    Drift:
      type: object
      required: [target, findings, checked]
      properties:
        target: {$ref: "#/components/schemas/ResourceID"}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        checked: {$ref: "#/components/schemas/Time"}
        changed_by: {type: string}
        repair: {type: string}
    Finding:
      type: object
      required: [kind, message]
      properties:
        kind: {type: string}
        message: {type: string}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        machines: {type: array, items: {type: string}}
