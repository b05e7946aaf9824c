name: postgres-blackout
description: PostgreSQL loses no commit when its power is cut. Must be valid.
subject:
  type: postgres
workload:
  model: list-append
  rate: 200
  keys: 8
check:
  consistencyModels: [strict-serializable]
faults:
  types: [blackout]
  quiet: [1s, 2s]
  hold: [200ms, 600ms]
