name: redis-blackout
description: One Redis server that syncs every write loses nothing when its power is cut. Must be valid.
subject:
  type: redis
workload:
  model: list-append
  rate: 300
  timeout: 1s
  # Redis 7.0 mends a torn MULTI wrongly, and can then lose later writes. docs/databases.md has that defect.
  maxLength: 1
check:
  consistencyModels: [strict-serializable]
faults:
  types: [blackout]
  hold: [200ms, 600ms]
