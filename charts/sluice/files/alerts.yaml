# The chart fills in INSTALLATION and APPROVAL_WAIT_SECONDS. docs/alerts.md says what to do about each.
# Only the leader has a Rollout's series. Looking two minutes back keeps an alert firing through a change of leader.
- alert: SluiceDown
  expr: absent(sluice_leader == 1 and on (job, instance) sluice_installation_info{installation="INSTALLATION"})
  for: 2m
  labels: { severity: critical, namespace: 'INSTALLATION' }
  annotations:
    summary: Sluice has no leader, or Prometheus cannot scrape it.
    description: >-
      Releases stand still. If no replica runs, changes to bound workloads are refused.
      Run: kubectl get pods -n INSTALLATION

# Only the API server knows of calls that never arrive. It may not be scraped, so Sluice's own errors count too.
# One burst, as when a pod is killed, has left the window before the alert fires.
- alert: SluiceRefusingWrites
  expr: |-
    sum(
      rate(apiserver_admission_webhook_rejection_count{name=~".+[.]sluice[.]dev", error_type="calling_webhook_error"}[5m])
      or
      rate(sluice_admission_duration_seconds_count{code=~"5.."}[5m])
        and on (job, instance) sluice_installation_info{installation="INSTALLATION"}
    ) > 0
  for: 6m
  labels: { severity: critical, namespace: 'INSTALLATION' }
  annotations:
    summary: Calls to Sluice's webhooks keep failing.
    description: >-
      Changes to bound workloads and to Rollouts are being refused.
      Run: kubectl logs -n INSTALLATION -l app.kubernetes.io/name=sluice

# A share of the lifetime, so that a short-lived certificate that is renewed in time is no alert.
- alert: SluiceCertificateEnding
  expr: |-
    min(
      sluice_certificate_end_timestamp_seconds{installation="INSTALLATION"} - time()
      < clamp_max((sluice_certificate_end_timestamp_seconds - sluice_certificate_start_timestamp_seconds) / 10, 14 * 86400)
    )
  for: 5m
  labels: { severity: warning, namespace: 'INSTALLATION' }
  annotations:
    summary: Sluice's webhook certificate has not been renewed.
    description: >-
      {{ if gt $value 0.0 }}It ends in {{ $value | humanizeDuration }}{{ else }}It has ended{{ end }}.
      Without it, changes to bound workloads are refused.
      Run: kubectl logs -n INSTALLATION -l app.kubernetes.io/name=sluice --tail=-1 | grep -i 'certificate\|secret'

- alert: SluiceReleaseStalled
  expr: max by (namespace, rollout, reason) (max_over_time(sluice_rollout_stalled{installation="INSTALLATION", reason!="Aborted"}[2m]))
  for: 5m
  labels: { severity: warning }
  annotations:
    summary: 'Rollout {{ $labels.namespace }}/{{ $labels.rollout }} has stalled: {{ $labels.reason }}.'
    description: 'For the cause and the remedy, run: sluice get {{ $labels.rollout }} -n {{ $labels.namespace }}'

- alert: SluiceReleaseAborted
  expr: max by (namespace, rollout) (max_over_time(sluice_rollout_stalled{installation="INSTALLATION", reason="Aborted"}[2m]))
  labels: { severity: warning }
  annotations:
    summary: The release of {{ $labels.namespace }}/{{ $labels.rollout }} was aborted.
    description: >-
      It waits for a retry or another template.
      For the cause, run: sluice get {{ $labels.rollout }} -n {{ $labels.namespace }}

# The wait is measured before looking back, so that a step that was approved just in time is no alert.
- alert: SluiceApprovalWaiting
  expr: |-
    max_over_time(
      (time() - max by (namespace, rollout) (sluice_rollout_approval_asked_timestamp_seconds{installation="INSTALLATION"}))[2m:15s]
    ) > APPROVAL_WAIT_SECONDS
  labels: { severity: warning }
  annotations:
    summary: The release of {{ $labels.namespace }}/{{ $labels.rollout }} waits for approval.
    description: >-
      It has waited for {{ $value | humanizeDuration }}. Approve or abort it.
      To see it, run: sluice get {{ $labels.rollout }} -n {{ $labels.namespace }}
