# Prometheus's alert rules for Qanat. docs/monitoring.md describes the metrics.
groups:
  # What each node says of itself.
  - name: qanat-nodes
    rules:
      - alert: QanatNodeDown
        expr: up{job="qanat"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: >-
            See whether its process runs, and read its log. If it does, Prometheus's page of targets has the error,
            such as an expired token or certificate. Its tasks go on elsewhere if there is room.

      - alert: QanatAllNodesDown
        expr: absent(up{job="qanat"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No node of Qanat can be scraped"
          description: >-
            Start the servers: jobs go on from their checkpoints. If they run, check the token and the certificate in
            the scrape config. Until then no other rule can fire.

      - alert: QanatStoreAway
        expr: qanat_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its store"
          description: >-
            Check the database of QANAT_STORE, its disk, and the network to it. Running tasks wait at their
            checkpoints, none fails, and submissions are refused.

      - alert: QanatLoopStalled
        expr: qanat_loop_up == 0 unless on (instance) qanat_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The loop {{ $labels.loop }} of {{ $labels.instance }} is not turning"
          description: >-
            Its /health names the error, and /thread-dump shows where it stands. Restart the node if it does not
            recover: that loses nothing.

      - alert: QanatNodeUnhealthy
        expr: >-
          node_state == 0
          unless on (instance) qanat_loop_up == 0
          unless on (instance) qanat_draining == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot start tasks"
          description: >-
            Its /health gives the cause under `trouble`. Look for a lack of memory, processes or file descriptors.

      - alert: QanatDaskTrouble
        expr: qanat_dask_trouble == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Launches on {{ $labels.instance }} cannot go through Dask"
          description: >-
            Tasks still start, but later. `qanat workers` gives the cause; check the ports between the nodes.

      - alert: QanatFileDescriptorsLow
        expr: process_open_fds{job="qanat"} / process_max_fds{job="qanat"} > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors"
          description: >-
            Raise its hard limit (LimitNOFILE under systemd), or give it fewer slots.

      - alert: QanatCertificateExpiring
        expr: qanat_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}"
          description: >-
            Replace its files, which needs no restart. If they are new already, the node's log says why it keeps the
            old one.

  # What the store says. Every node repeats it, so it is taken once for each cluster.
  - name: qanat-cluster
    rules:
      - alert: QanatNoLeader
        expr: max by (cluster) (qanat_has_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No server leads {{ $labels.cluster }}"
          description: >-
            No job starts and no schedule fires. `qanat workers` lists the nodes: start a server, or mend the one
            whose /health shows a broken loop.

      - alert: QanatLeaderFlapping
        expr: max by (cluster) (changes(qanat_leader_term[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "The lead of {{ $labels.cluster }} keeps changing"
          description: >-
            The servers' logs say why each gave it up. Look for a slow store, or a server that is short of CPU.

      - alert: QanatNodeLost
        expr: max by (cluster) (node_count) < max by (cluster) (node_count offset 30m)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} has fewer nodes than half an hour ago"
          description: >-
            `qanat workers` lists those that are left. Unless one was drained on purpose, read its log and start it
            again.

      - alert: QanatNoWorkers
        expr: max by (cluster) (qanat_workers) == 0 and max by (cluster) (qanat_queue_wait_seconds) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Work waits in {{ $labels.cluster }}, and no node takes tasks"
          description: >-
            Start a `qanat worker`, or a server without --cluster.

      - alert: QanatSlotsExhausted
        expr: >-
          max by (cluster) (qanat_slots_free) == 0
          and max by (cluster) (qanat_workers) > 0
          and max by (cluster) (qanat_queue_wait_seconds) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Every slot of {{ $labels.cluster }} is taken, and work waits"
          description: >-
            `qanat why ID` of a waiting job names those that hold the slots. Streams never give theirs back: stop one,
            or add slots or workers.

      - alert: QanatJobStuckWaiting
        expr: max by (cluster) (qanat_queue_wait_seconds) > 1800
        labels: {severity: warning}
        annotations:
          summary: "A job in {{ $labels.cluster }} has waited {{ $value | humanizeDuration }} to start"
          description: >-
            Find it with `qanat jobs`. `qanat why ID` says whether it lacks a slot, a tag, a connection or memory, and
            who holds that.

      - alert: QanatQueueNearlyFull
        expr: max by (cluster) (qanat_queue_length / qanat_queue_limit) > 0.8
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The queue of {{ $labels.cluster }} is {{ $value | humanizePercentage }} full"
          description: >-
            Once it is full, submissions are refused. Add workers, stop whatever floods it, or raise
            qanat.queue-limit.

      - alert: QanatRunsFailed
        expr: max by (cluster, kind) (qanat_recent_failures) > 0
        labels: {severity: warning}
        annotations:
          summary: "Failed {{ $labels.kind }} runs in {{ $labels.cluster }} in the last 15 minutes: {{ $value }}"
          description: >-
            `qanat why ID` gives the cause and the fix. `qanat resume ID` goes on with a job, and `qanat workflow
            recover ID` with a workflow's run.

      - alert: QanatStreamBehind
        expr: max by (cluster, job_id, job_name) (qanat_stream_lag_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The stream {{ $labels.job_name }} is {{ $value | humanizeDuration }} behind"
          description: >-
            `qanat status {{ $labels.job_id }}` shows what its tasks wait for. Mend that before the source drops the
            log that it has yet to read.

      - alert: QanatScheduleLate
        expr: max by (cluster) (qanat_schedule_lag_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A schedule in {{ $labels.cluster }} is {{ $value | humanizeDuration }} late"
          description: >-
            Schedules are fired by the leader: read its log, and see whether the store is slow.

      - alert: QanatAlertsUnsent
        expr: max by (cluster) (qanat_alerts_unsent) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} cannot send its own alerts"
          description: >-
            `qanat alerts` gives the error of each. Mend the channel's URL, or the service behind it.
