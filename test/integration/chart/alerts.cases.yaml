# For `promtool test rules`. A series has one value a minute. A case with no `exp_alerts` expects silence.
rule_files: [rules.yaml]
tests:
  - name: a change of leader is no alert, and another installation's leader is no comfort
    interval: 1m
    input_series:
      - { series: 'sluice_leader{instance="a"}', values: 1x2 stale }
      - { series: 'sluice_leader{instance="b"}', values: 0x3 1x5 0x10 }
      - { series: 'sluice_leader{instance="c"}', values: 1x20 }
      - { series: 'sluice_installation_info{instance="a", installation="sluice-system"}', values: 1x2 stale }
      - { series: 'sluice_installation_info{instance="b", installation="sluice-system"}', values: 1x20 }
      - { series: 'sluice_installation_info{instance="c", installation="other"}', values: 1x20 }
    alert_rule_test:
      - { alertname: SluiceDown, eval_time: 3m }
      - { alertname: SluiceDown, eval_time: 11m }
      - alertname: SluiceDown
        eval_time: 12m
        exp_alerts: &down
          - exp_labels: { severity: critical, namespace: sluice-system }
            exp_annotations:
              summary: Sluice has no leader, or Prometheus cannot scrape it.
              description: 'Releases stand still. If no replica runs, changes to bound workloads are refused. Run: kubectl get pods -n sluice-system'

  - name: no replica at all
    interval: 1m
    alert_rule_test:
      - { alertname: SluiceDown, eval_time: 2m, exp_alerts: *down }

  - name: errors of Sluice's own that go on, after one burst
    interval: 1m
    input_series:
      - { series: 'sluice_admission_duration_seconds_count{instance="a", code="200"}', values: 0+50x30 }
      - { series: 'sluice_admission_duration_seconds_count{instance="a", code="500"}', values: 0 9x13 10+1x15 }
      - { series: 'sluice_admission_duration_seconds_count{instance="c", code="500"}', values: 0+1x30 }
      - { series: 'sluice_installation_info{instance="a", installation="sluice-system"}', values: 1x30 }
      - { series: 'sluice_installation_info{instance="c", installation="other"}', values: 1x30 }
    alert_rule_test:
      - { alertname: SluiceRefusingWrites, eval_time: 5m }
      - { alertname: SluiceRefusingWrites, eval_time: 7m }
      - alertname: SluiceRefusingWrites
        eval_time: 21m
        exp_alerts: &refusing
          - exp_labels: { severity: critical, namespace: sluice-system }
            exp_annotations:
              summary: Calls to Sluice's webhooks keep failing.
              description: 'Changes to bound workloads and to Rollouts are being refused. Run: kubectl logs -n sluice-system -l app.kubernetes.io/name=sluice'

  - name: calls that never arrive, but neither a refused manifest nor another's webhook
    interval: 1m
    input_series:
      - series: 'apiserver_admission_webhook_rejection_count{name="bound-workloads.sluice.dev", error_type="calling_webhook_error"}'
        values: 0x10 1+1x10
      - series: 'apiserver_admission_webhook_rejection_count{name="rollouts.sluice.dev", error_type="no_error"}'
        values: 0+1x20
      - series: 'apiserver_admission_webhook_rejection_count{name="policy.example.com", error_type="calling_webhook_error"}'
        values: 0+1x20
    alert_rule_test:
      - { alertname: SluiceRefusingWrites, eval_time: 10m }
      - { alertname: SluiceRefusingWrites, eval_time: 17m, exp_alerts: *refusing }

  - name: a certificate of one year, from 14 days before its end
    interval: 1m
    input_series:
      - { series: 'sluice_certificate_start_timestamp_seconds{installation="sluice-system"}', values: -30325800+0x20 }
      - { series: 'sluice_certificate_end_timestamp_seconds{installation="sluice-system"}', values: 1210200x20 }
    alert_rule_test:
      - { alertname: SluiceCertificateEnding, eval_time: 10m }
      - alertname: SluiceCertificateEnding
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: sluice-system }
            exp_annotations:
              summary: Sluice's webhook certificate has not been renewed.
              description: >-
                It ends in 13d 23h 50m 0s. Without it, changes to bound workloads are refused.
                Run: kubectl logs -n sluice-system -l app.kubernetes.io/name=sluice --tail=-1 | grep -i 'certificate\|secret'

  - name: a certificate of two hours, only in its last tenth, and after its end
    interval: 1m
    input_series:
      - { series: 'sluice_certificate_start_timestamp_seconds{installation="sluice-system"}', values: 0x130 }
      - { series: 'sluice_certificate_end_timestamp_seconds{installation="sluice-system"}', values: 7200x130 }
    alert_rule_test:
      - { alertname: SluiceCertificateEnding, eval_time: 108m }
      - alertname: SluiceCertificateEnding
        eval_time: 125m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: sluice-system }
            exp_annotations:
              summary: Sluice's webhook certificate has not been renewed.
              description: >-
                It has ended. Without it, changes to bound workloads are refused.
                Run: kubectl logs -n sluice-system -l app.kubernetes.io/name=sluice --tail=-1 | grep -i 'certificate\|secret'

  - name: a stall that lasts, through a change of leader, but not a short one or another installation's
    interval: 1m
    input_series:
      - series: 'sluice_rollout_stalled{instance="a", installation="sluice-system", namespace="shop", rollout="web", reason="NoEvidence"}'
        values: 1x6 stale
      - series: 'sluice_rollout_stalled{instance="b", installation="sluice-system", namespace="shop", rollout="web", reason="NoEvidence"}'
        values: _x8 1x2 stale
      - series: 'sluice_rollout_stalled{instance="a", installation="sluice-system", namespace="shop", rollout="cart", reason="Blocked"}'
        values: 1x1 stale
      - series: 'sluice_rollout_stalled{instance="c", installation="other", namespace="bank", rollout="web", reason="Blocked"}'
        values: 1x15
    alert_rule_test:
      - { alertname: SluiceReleaseStalled, eval_time: 4m }
      - alertname: SluiceReleaseStalled
        eval_time: 5m
        exp_alerts: &stalled
          - exp_labels: { severity: warning, namespace: shop, rollout: web, reason: NoEvidence }
            exp_annotations:
              summary: 'Rollout shop/web has stalled: NoEvidence.'
              description: 'For the cause and the remedy, run: sluice get web -n shop'
      - { alertname: SluiceReleaseStalled, eval_time: 7m, exp_alerts: *stalled }
      - { alertname: SluiceReleaseStalled, eval_time: 13m }
      - { alertname: SluiceReleaseAborted, eval_time: 5m }

  - name: an abort, at once and until it is dealt with, and not as a stall too
    interval: 1m
    input_series:
      - series: 'sluice_rollout_stalled{installation="sluice-system", namespace="shop", rollout="web", reason="Aborted"}'
        values: _ 1x9 stale
    alert_rule_test:
      - alertname: SluiceReleaseAborted
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: shop, rollout: web }
            exp_annotations:
              summary: The release of shop/web was aborted.
              description: 'It waits for a retry or another template. For the cause, run: sluice get web -n shop'
      - { alertname: SluiceReleaseStalled, eval_time: 9m }
      - { alertname: SluiceReleaseAborted, eval_time: 13m }

  - name: an approval after four hours, by the status and not by the first scrape, but not one that came just in time
    interval: 1m
    input_series:
      - series: 'sluice_rollout_approval_asked_timestamp_seconds{installation="sluice-system", namespace="shop", rollout="web"}'
        values: -14100+0x9 600x5
      - series: 'sluice_rollout_approval_asked_timestamp_seconds{installation="sluice-system", namespace="shop", rollout="cart"}'
        values: -14100+0x4 stale
    alert_rule_test:
      - { alertname: SluiceApprovalWaiting, eval_time: 5m }
      - alertname: SluiceApprovalWaiting
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: shop, rollout: web }
            exp_annotations:
              summary: The release of shop/web waits for approval.
              description: 'It has waited for 4h 1m 0s. Approve or abort it. To see it, run: sluice get web -n shop'
      - { alertname: SluiceApprovalWaiting, eval_time: 13m }
