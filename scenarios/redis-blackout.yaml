name: redis-blackout
description: One Redis server that syncs every write loses nothing when its power is cut. Must be valid.
subject:
  type: redis
workload:
  model: list-append
  rate: 300
  timeout: 1s
check:
  consistencyModels: [strict-serializable]
faults:
  types: [blackout]
  hold: [200ms, 600ms]
