name: postgres-phantom
description: PostgreSQL at repeatable read, claimed to be serializable, has phantoms. Must be caught.
subject:
  type: postgres
  settings:
    isolation: repeatable-read
    think: 10ms
# Every read is a range query and every write inserts a fresh key. No row ever changes, so only a phantom can show.
workload:
  model: rw-register
  rate: 200
  scans: 1
  writesPerKey: 1
check:
  consistencyModels: [serializable]
faults:
  types: [kill]
  quiet: [4s, 5s]
  hold: [200ms, 600ms]
