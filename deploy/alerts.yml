# Prometheus alert rules. They sum over a `job`, so give each app id a job of its own.
groups:
  - name: masterystream
    rules:
      - alert: MasterystreamDown
        expr: max_over_time(count by (job) (masterystream_model_info)[1d:1m]) unless count by (job) (masterystream_model_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is running. Answers wait in Kafka until one is.

      - alert: MasterystreamPartitionStopped
        expr: masterystream_partition_phase{phase="stopped"} == 1
        labels: {severity: critical}
        annotations:
          summary: A partition needs a decision. The worker's /health/ready gives the reason and the remedy.

      # Over a window, since a failing partition passes through "opening" at each new try.
      - alert: MasterystreamPartitionNotServed
        expr: max by (job, partition) (max_over_time(masterystream_partition_phase{phase="serving"}[2m])) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A partition has been failing or restoring for minutes. Run masterystream doctor.

      # It may pass for "serving" all the while: a send is refused, or an open transaction holds its input back.
      - alert: MasterystreamPartitionStalled
        expr: masterystream_stalled_seconds > 120
        labels: {severity: critical}
        annotations:
          summary: A partition has committed nothing for minutes. Run masterystream doctor.

      # A worker outside its group has no partitions for the rules above to see.
      - alert: MasterystreamNotReady
        expr: max by (job) (max_over_time(masterystream_ready[2m])) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker is ready. Each one's /health/ready says why.

      - alert: MasterystreamFallingBehind
        expr: >-
          sum by (job) (masterystream_lag_records) > 10000
          and sum by (job) (masterystream_lag_records) >= sum by (job) (masterystream_lag_records offset 5m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The backlog is not shrinking. Add workers, up to one for each partition.

      - alert: MasterystreamSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(masterystream_latency_seconds_bucket[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Results take over a second. Look at the lag, then at Kafka's and Redis's own latency.

      - alert: MasterystreamDeadLetters
        expr: sum by (job, cause) (increase(masterystream_dead_letters_total[15m])) > 10
        labels: {severity: warning}
        annotations:
          summary: Records are being refused. See why with masterystream dump dead-letters.

      - alert: MasterystreamUnknownItems
        expr: >-
          sum by (job) (increase(masterystream_unknown_items_total[1h]))
          / (sum by (job) (increase(masterystream_answers_total{outcome="counted"}[1h])) > 1000) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of answers are to unknown items. Update the catalog, or see masterystream models.

      - alert: MasterystreamMiscalibrated
        expr: >-
          abs(sum by (job) (increase(masterystream_score_total[6h]) - increase(masterystream_predicted_total[6h])))
          / (sum by (job) (increase(masterystream_answers_total{outcome="counted"}[6h])) > 5000) > 0.05
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Predictions and scores differ by over 0.05 on average. See masterystream models.

      - alert: MasterystreamFitsFail
        expr: >-
          max by (job) (masterystream_last_fit_timestamp_seconds{outcome="failed"})
          == max by (job) (masterystream_last_fit_timestamp_seconds) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The learner's fits fail, so the model grows stale. Run masterystream doctor.

      - alert: MasterystreamConfigurationsDiffer
        expr: max by (job) (masterystream_config_revision) != min by (job) (masterystream_config_revision)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A worker cannot follow the configuration. Its log says why.
