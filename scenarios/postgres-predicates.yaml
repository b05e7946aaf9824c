name: postgres-predicates
description: PostgreSQL at serializable keeps range queries, inserts and deletes serializable through kills. Must pass.
subject:
  type: postgres
  settings:
    isolation: serializable
workload:
  model: rw-register
  rate: 200
  keys: 10
  scans: 0.5
  deletes: 0.3
check:
  consistencyModels: [serializable]
faults:
  types: [kill]
  quiet: [2s, 3s]
  hold: [200ms, 600ms]
