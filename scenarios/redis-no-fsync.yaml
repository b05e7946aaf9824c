extends: redis-blackout
name: redis-no-fsync
description: With appendfsync no, Redis loses acknowledged writes when its power is cut. Must be caught.
subject:
  settings:
    options: { appendfsync: "no" }
