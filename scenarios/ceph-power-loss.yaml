extends: ceph-kill
name: ceph-power-loss
description: A replicated Ceph pool whose OSDs drop writes and crash, by BlueStore's own injection. It must be valid.
faults:
  types: [power-loss, blackout]
  hold: [500ms, 1s]
