# promtool test rules: each alert fires on its fault, and none on a healthy worker.
rule_files: [../../deploy/alerts.yml]
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'masterystream_model_info', values: 1x120}
      - {series: 'masterystream_ready', values: 1x60 0 1x59}
      - {series: 'masterystream_stalled_seconds{partition="0"}', values: 5x120}
      - {series: 'masterystream_partition_phase{partition="0",phase="serving"}', values: 1x120}
      - {series: 'masterystream_partition_phase{partition="0",phase="stopped"}', values: 0x120}
      - {series: 'masterystream_lag_records', values: 900000-5000x120}
      - {series: 'masterystream_latency_seconds_bucket{le="0.1"}', values: 0+100x120}
      - {series: 'masterystream_latency_seconds_bucket{le="+Inf"}', values: 0+100x120}
      - {series: 'masterystream_dead_letters_total{cause="invalid"}', values: 50x120}
      - {series: 'masterystream_answers_total{outcome="counted"}', values: 0+1000x120}
      - {series: 'masterystream_unknown_items_total', values: 0+10x120}
      - {series: 'masterystream_score_total', values: 0+700x120}
      - {series: 'masterystream_predicted_total', values: 0+710x120}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples: []

  - name: a stopped partition, and one that never serves
    interval: 1m
    input_series:
      - {series: 'masterystream_partition_phase{partition="0",phase="stopped"}', values: 1x10}
      - {series: 'masterystream_partition_phase{partition="1",phase="serving"}', values: 1x2 0x8}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MasterystreamPartitionNotServed"}', value: 1}
          - {labels: '{alertname="MasterystreamPartitionStopped"}', value: 1}

  - name: a partition that serves and commits nothing
    interval: 1m
    input_series:
      - {series: 'masterystream_partition_phase{partition="0",phase="serving"}', values: 1x10}
      - {series: 'masterystream_stalled_seconds{partition="0"}', values: 0+60x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="MasterystreamPartitionStalled"}', value: 1}

  - name: workers that cannot join their group
    interval: 1m
    input_series:
      - {series: 'masterystream_ready', values: 1x2 0x8}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MasterystreamNotReady"}', value: 1}

  - name: workers gone
    interval: 1m
    input_series:
      - {series: 'masterystream_model_info', values: 1x5 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MasterystreamDown"}', value: 1}

  - name: overload
    interval: 1m
    input_series:
      - {series: 'masterystream_lag_records', values: 20000+100x30}
      - {series: 'masterystream_latency_seconds_bucket{le="1.0"}', values: 0+50x30}
      - {series: 'masterystream_latency_seconds_bucket{le="10.0"}', values: 0+100x30}
      - {series: 'masterystream_latency_seconds_bucket{le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="MasterystreamFallingBehind"}', value: 1}
          - {labels: '{alertname="MasterystreamSlow"}', value: 1}

  - name: bad input and a stale model
    interval: 1m
    input_series:
      - {series: 'masterystream_dead_letters_total{cause="invalid"}', values: 0+5x120}
      - {series: 'masterystream_answers_total{outcome="counted"}', values: 0+1000x120}
      - {series: 'masterystream_unknown_items_total', values: 0+300x120}
      - {series: 'masterystream_score_total', values: 0+600x120}
      - {series: 'masterystream_predicted_total', values: 0+700x120}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="MasterystreamDeadLetters"}', value: 1}
          - {labels: '{alertname="MasterystreamMiscalibrated"}', value: 1}
          - {labels: '{alertname="MasterystreamUnknownItems"}', value: 1}

  - name: a learner that fails, and a worker left behind
    interval: 1m
    input_series:
      - {series: 'masterystream_last_fit_timestamp_seconds{outcome="better"}', values: 10x90 30x30}
      - {series: 'masterystream_last_fit_timestamp_seconds{outcome="failed"}', values: 20x120}
      - {series: 'masterystream_config_revision{instance="a"}', values: 2x120}
      - {series: 'masterystream_config_revision{instance="b"}', values: 1x90 2x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="MasterystreamConfigurationsDiffer"}', value: 1}
          - {labels: '{alertname="MasterystreamFitsFail"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples: []
