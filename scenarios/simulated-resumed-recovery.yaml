extends: simulated-omap
description: >-
  The simulated pool with a planted bug that needs a second kill during recovery. The recovery is then resumed with an
  omap that lacks a deferred removal. It must be caught.
subject:
  settings:
    bug: resumed-recovery
duration: 25s
