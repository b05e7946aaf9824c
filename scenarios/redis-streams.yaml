name: redis-streams
description: One Redis server that syncs every write keeps each stream's messages, in order, through kills and pauses. Must be valid.
subject:
  type: redis
workload:
  model: log
  rate: 300
  maxLength: 2
  timeout: 1s
faults:
  types: [kill, pause]
  hold: [500ms, 1500ms]
