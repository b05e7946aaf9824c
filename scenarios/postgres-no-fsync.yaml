extends: postgres-blackout
name: postgres-no-fsync
description: With fsync off, PostgreSQL loses commits when its power is cut. Must be caught.
subject:
  settings:
    options: { fsync: "off" }
