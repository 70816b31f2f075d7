# The Grafana board. The chart turns it into JSON. A count is 0 only while a leader is there to count.
# Helm would read an unquoted y as true.
uid: sluice
title: Sluice
tags:
  - sluice
schemaVersion: 39
refresh: 30s
time: {from: now-6h, to: now}
graphTooltip: 1
templating:
  list:
    - {name: datasource, label: Data source, type: datasource, query: prometheus}
    - name: namespace
      label: Namespace
      type: query
      datasource: {type: prometheus, uid: '${datasource}'}
      query: label_values(sluice_rollout_phase, namespace)
      refresh: 2
      sort: 1
      multi: true
      includeAll: true
      allValue: .*
      current: {text: All, value: $__all}
panels:
  - id: 1
    type: stat
    title: Leaders
    description: Each installation has one. Without it, releases stand still.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 0, 'y': 0, w: 4, h: 4}
    targets:
      - refId: A
        expr: count(sluice_leader == 1) or vector(0)
        instant: true
    fieldConfig:
      defaults:
        thresholds:
          mode: absolute
          steps:
            - {color: red, value: null}
            - {color: green, value: 1}
        noValue: Unknown
      overrides: []
    options: {graphMode: none}
  - id: 2
    type: stat
    title: Releasing
    description: Rollouts with a running release.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 4, 'y': 0, w: 4, h: 4}
    targets:
      - refId: A
        expr: count(max by (namespace, rollout) (sluice_rollout_phase{namespace=~"$namespace", phase="Progressing"})) or 0 * max(sluice_leader == 1)
        instant: true
    fieldConfig:
      defaults:
        thresholds: {mode: absolute, steps: [{color: blue, value: null}]}
        noValue: Unknown
      overrides: []
    options: {graphMode: none}
  - id: 3
    type: stat
    title: Awaiting approval
    description: Releases that wait for a person to approve a step.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 8, 'y': 0, w: 4, h: 4}
    targets:
      - refId: A
        expr: count(max by (namespace, rollout) (sluice_rollout_approval_asked_timestamp_seconds{namespace=~"$namespace"})) or 0 * max(sluice_leader == 1)
        instant: true
    fieldConfig:
      defaults:
        thresholds:
          mode: absolute
          steps:
            - {color: green, value: null}
            - {color: orange, value: 1}
        noValue: Unknown
      overrides: []
    options: {graphMode: none}
  - id: 4
    type: stat
    title: Stalled
    description: Rollouts that are blocked, past their deadline, or stopped by a check.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 12, 'y': 0, w: 4, h: 4}
    targets:
      - refId: A
        expr: count(max by (namespace, rollout) (sluice_rollout_stalled{namespace=~"$namespace", reason!="Aborted"})) or 0 * max(sluice_leader == 1)
        instant: true
    fieldConfig:
      defaults:
        thresholds:
          mode: absolute
          steps:
            - {color: green, value: null}
            - {color: red, value: 1}
        noValue: Unknown
      overrides: []
    options: {graphMode: none}
  - id: 5
    type: stat
    title: Aborted
    description: Releases that went back to stable, and wait for a retry or another template.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 16, 'y': 0, w: 4, h: 4}
    targets:
      - refId: A
        expr: count(max by (namespace, rollout) (sluice_rollout_stalled{namespace=~"$namespace", reason="Aborted"})) or 0 * max(sluice_leader == 1)
        instant: true
    fieldConfig:
      defaults:
        thresholds:
          mode: absolute
          steps:
            - {color: green, value: null}
            - {color: red, value: 1}
        noValue: Unknown
      overrides: []
    options: {graphMode: none}
  - id: 6
    type: stat
    title: Certificate ends in
    description: The webhook certificate that ends first.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 20, 'y': 0, w: 4, h: 4}
    targets:
      - refId: A
        expr: min(sluice_certificate_end_timestamp_seconds) - time()
        instant: true
    fieldConfig:
      defaults:
        thresholds:
          mode: absolute
          steps:
            - {color: red, value: null}
            - {color: text, value: 0}
        noValue: Unknown
        unit: dtdurations
      overrides: []
    options: {graphMode: none}
  - id: 7
    type: table
    title: Stalled or aborted
    description: '`sluice get NAME -n NAMESPACE` gives the cause.'
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 0, 'y': 4, w: 12, h: 7}
    targets:
      - refId: A
        expr: max by (namespace, rollout, reason) (sluice_rollout_stalled{namespace=~"$namespace"})
        instant: true
        format: table
    fieldConfig: {defaults: {noValue: None}, overrides: []}
    transformations:
      - id: organize
        options:
          excludeByName: {Time: true, Value: true}
          renameByName: {namespace: Namespace, rollout: Rollout, reason: Reason}
  - id: 8
    type: table
    title: Awaiting approval
    description: '`sluice approve NAME -n NAMESPACE` ends the wait.'
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 12, 'y': 4, w: 12, h: 7}
    targets:
      - refId: A
        expr: sort_desc(time() - max by (namespace, rollout) (sluice_rollout_approval_asked_timestamp_seconds{namespace=~"$namespace"}))
        instant: true
        format: table
    fieldConfig: {defaults: {unit: dtdurations, noValue: None}, overrides: []}
    transformations:
      - id: organize
        options:
          excludeByName: {Time: true}
          renameByName: {namespace: Namespace, rollout: Rollout, Value: Waiting for}
  - id: 9
    type: timeseries
    title: Step
    description: The step of each running release.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 0, 'y': 11, w: 12, h: 8}
    targets:
      - refId: A
        expr: max by (namespace, rollout) (sluice_rollout_step{namespace=~"$namespace"})
        legendFormat: '{{namespace}}/{{rollout}}'
    fieldConfig:
      defaults: {min: 0, decimals: 0, custom: {lineInterpolation: stepAfter}}
      overrides: []
  - id: 10
    type: timeseries
    title: Traffic of the candidate
    description: The share of ordinary requests, while a route leads to the candidate.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 12, 'y': 11, w: 12, h: 8}
    targets:
      - refId: A
        expr: max by (namespace, rollout) (sluice_rollout_traffic_ratio{namespace=~"$namespace"})
        legendFormat: '{{namespace}}/{{rollout}}'
    fieldConfig:
      defaults: {min: 0, unit: percentunit, max: 1, custom: {lineInterpolation: stepAfter}}
      overrides: []
  - id: 11
    type: timeseries
    title: Rollouts by phase
    description: How many Rollouts are in each phase.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 0, 'y': 19, w: 12, h: 8}
    targets:
      - refId: A
        expr: count by (phase) (max by (namespace, rollout, phase) (sluice_rollout_phase{namespace=~"$namespace"}))
        legendFormat: '{{phase}}'
    fieldConfig:
      defaults: {min: 0, decimals: 0, custom: {lineInterpolation: stepAfter}}
      overrides: []
  - id: 12
    type: timeseries
    title: Releases that ended in the hour before
    description: In all namespaces.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 12, 'y': 19, w: 12, h: 8}
    targets:
      - refId: A
        expr: round(sum by (outcome) (increase(sluice_releases_total[1h])))
        legendFormat: '{{outcome}}'
    fieldConfig:
      defaults: {min: 0, decimals: 0, custom: {lineInterpolation: stepAfter}}
      overrides: []
  - id: 13
    type: timeseries
    title: Webhook calls
    description: By HTTP status. A call that ends in 500 refuses a write to a bound workload.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 0, 'y': 27, w: 12, h: 8}
    targets:
      - refId: A
        expr: sum by (code) (rate(sluice_admission_duration_seconds_count[$__rate_interval]))
        legendFormat: '{{code}}'
    fieldConfig: {defaults: {min: 0, unit: reqps}, overrides: []}
  - id: 14
    type: timeseries
    title: Time to answer, 99th percentile
    description: A webhook call delays the write that it is for. A pass plans and writes for one workload.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 12, 'y': 27, w: 12, h: 8}
    targets:
      - refId: A
        expr: histogram_quantile(0.99, sum by (le) (rate(sluice_admission_duration_seconds_bucket[$__rate_interval])))
        legendFormat: Webhook call
      - refId: B
        expr: histogram_quantile(0.99, sum by (le) (rate(sluice_pass_seconds_bucket[$__rate_interval])))
        legendFormat: Pass
    fieldConfig: {defaults: {min: 0, unit: s}, overrides: []}
  - id: 15
    type: timeseries
    title: Work
    description: Workloads that wait for a pass, and passes that ended in an error. The log has each error.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 0, 'y': 35, w: 12, h: 8}
    targets:
      - refId: A
        expr: sum(sluice_queue_depth)
        legendFormat: Waiting workloads
      - refId: B
        expr: sum(rate(sluice_failed_passes_total[$__rate_interval])) * 60
        legendFormat: Failed passes a minute
    fieldConfig: {defaults: {min: 0}, overrides: []}
  - id: 16
    type: timeseries
    title: Memory
    description: Of each replica.
    datasource: {type: prometheus, uid: '${datasource}'}
    gridPos: {x: 12, 'y': 35, w: 12, h: 8}
    targets:
      - refId: A
        expr: process_resident_memory_bytes and on (job, instance) sluice_installation_info
        legendFormat: '{{instance}}'
    fieldConfig: {defaults: {min: 0, unit: bytes}, overrides: []}
