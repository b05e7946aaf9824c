name: ceph-two-zones
extends: ceph-thrash
description: >-
  Ceph over two zones, with half of each object's copies or shards in each, and a third monitor outside both. A zone is
  lost, with its monitor, also while an OSD is being backfilled. It must be valid.
subject:
  nodes:
    - { name: osd.0, zone: east }
    - { name: osd.1, zone: east }
    - { name: osd.2, zone: east }
    - { name: osd.3, zone: west }
    - { name: osd.4, zone: west }
    - { name: osd.5, zone: west }
    - { name: mon.a, zone: east }
    - { name: mon.b, zone: west }
    - { name: mon.c, zone: tiebreaker }
  settings:
    pools:
      - { kind: replicated, size: 4 }
      - { kind: erasure, k: 2, m: 4 }
faults:
  types: [zone-loss, out, wipe]
  budget: { east: 4, west: 4, tiebreaker: 0 }
  maxDown: 4
  together: 2
  hold: [4s, 8s]
