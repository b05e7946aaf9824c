name: etcd-watch
description: etcd's revisions, ranges, leases, compaction and watches keep their guarantees through kills and partitions. Must be valid.
subject:
  type: etcd
  nodes: 3
workload:
  model: etcd
  clients: 9
  rate: 200
  timeout: 1s
faults:
  types: [kill, partition]
  quiet: [500ms, 1s]
  hold: [1200ms, 2s]
