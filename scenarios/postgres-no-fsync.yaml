extends: postgres-blackout
name: postgres-no-fsync
description: With fsync off, PostgreSQL loses commits when its power is cut. Must be caught.
subject:
  settings:
    options: { fsync: "off" }
faults:
  # With its pages torn it may not start again, and the history would then show no lost write.
  tearing: none
