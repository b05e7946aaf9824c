name: redis-streams-failover
description: Promoting a Redis replica that is behind loses acknowledged messages, and gives their offsets to others. Must be caught.
subject:
  type: redis
  nodes: 2
workload:
  model: log
  rate: 300
  maxLength: 2
  timeout: 1s
faults:
  types: [failover]
