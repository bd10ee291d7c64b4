# Alert rules for the metrics that driftguard writes. Fit the durations to your schedule.
groups:
  - name: driftguard
    rules:
      # Incidents, not single windows: only they keep to the monitor's false-alert budget.
      # Pages, not all incidents: a change of season is one too.
      - alert: DriftguardIncident
        expr: driftguard_open_pages > 0
        labels:
          severity: warning
        annotations:
          summary: "Monitor {{ $labels.monitor }} has an incident that needs a person"

      # Harm is a page, so DriftguardIncident fires too. This one is for the model's owners.
      - alert: DriftguardModelHurt
        expr: driftguard_open_harm == 1
        labels:
          severity: critical
        annotations:
          summary: "The model behind {{ $labels.monitor }} {{ $labels.segment }} is losing accuracy"

      # An estimate can miss a loss that labels show.
      - alert: DriftguardMeasuredAccuracyLow
        expr: >
          driftguard_window_reference_accuracy - driftguard_measured_accuracy > 0.1
          and driftguard_measured_images >= 100
          and time() - driftguard_measured_end_timestamp_seconds < 7 * 86400
        labels:
          severity: warning
        annotations:
          summary: "Labels show a loss of accuracy in {{ $labels.monitor }} {{ $labels.segment }}"

      - alert: DriftguardNotRunning
        expr: time() - driftguard_last_success_timestamp_seconds > 3600
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Monitor {{ $labels.monitor }} has not completed a pass for an hour"

      - alert: DriftguardMetricsMissing
        expr: absent(driftguard_last_success_timestamp_seconds)
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "No driftguard metrics are being scraped"

      - alert: DriftguardAlertsUndelivered
        expr: driftguard_undelivered_alerts > 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "Monitor {{ $labels.monitor }} cannot deliver its alerts"

      - alert: DriftguardUnreadableFiles
        expr: >
          driftguard_window_skipped_files
          / (driftguard_window_skipped_files + driftguard_window_images) > 0.1
        labels:
          severity: warning
        annotations:
          summary: "Over a tenth of the latest files of {{ $labels.monitor }} are unreadable"
