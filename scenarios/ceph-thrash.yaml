name: ceph-thrash
description: >-
  A replicated and an erasure-coded Ceph pool, with snapshots, copies and pipelined writes, while OSDs and monitors fail,
  data moves, and PGs split and merge. It must be valid.
subject:
  type: ceph
  nodes:
    - { name: osd.0 }
    - { name: osd.1 }
    - { name: osd.2 }
    - { name: osd.3 }
    - { name: osd.4 }
    - { name: mon.a, zone: monitors }
    - { name: mon.b, zone: monitors }
    - { name: mon.c, zone: monitors }
  settings:
    pools:
      - { kind: replicated, size: 3 }
      - { kind: erasure, k: 2, m: 2 }
    operations: [header, snapshots, copy-from, pipelines]
    config:
      # With logs this short, an OSD that has been away is backfilled. The sleep lets other faults meet that.
      osd_min_pg_log_entries: 10
      osd_max_pg_log_entries: 20
      osd_pg_log_trim_min: 5
      osd_recovery_sleep: 0.02
workload:
  model: rados
  clients: 8
  rate: 80
  keys: 16
  writesPerKey: 256
  timeout: 30s
faults:
  types:
    - kill
    - pause
    - leader-kill
    - out
    - wipe
    - reweight
    - upmap
    - move-primary
    - pg-split
    - pg-merge
    - below-min-size
    - message-delays
    - socket-failures
    - deep-scrub
  together: 3
  duringRecovery: 0.7
  quiet: [500ms, 1s]
  hold: [2s, 5s]
  recovery: 3m
duration: 2m
