name: etcd-blackout
description: etcd stays linearizable when all its members lose power at once. Must be valid.
subject:
  type: etcd
  nodes: 3
workload:
  model: cas-register
  clients: 9
  rate: 200
  timeout: 1s
faults:
  types: [blackout]
  quiet: [1s, 2s]
  hold: [200ms, 600ms]
