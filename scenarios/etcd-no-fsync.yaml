extends: etcd-blackout
name: etcd-no-fsync
description: With --unsafe-no-fsync, etcd loses acknowledged writes when all its members lose power. Must be caught.
subject:
  settings:
    options: { unsafe-no-fsync: true }
faults:
  # With its pages torn it may not start again, and the history would then show no lost write.
  tearing: none
