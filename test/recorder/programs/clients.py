"""clients.mjs, in Python."""

import http.client
import itertools
import json
import sys
import threading
import time
from urllib.parse import urlsplit

from alibi_recorder import AlibiError, Mismatch, Recorder, send_spool

options = json.loads(sys.argv[1])
store, own_id, clients = options.pop("store"), options.pop("id"), options.pop("clients")
offset, resend, seal = options.pop("skew", 0), options.pop("resend", None), options.pop("seal", False)

true_clock = time.monotonic_ns
tick = options.pop("tick", 1)
time.monotonic_ns = lambda: true_clock() // tick * tick + offset

written, calls = itertools.count(1), itertools.count()
ending = paused = False


def say(**message):
    print(json.dumps({name: value for name, value in message.items() if value is not None}), flush=True)


def obey():
    global ending, paused, offset
    for command in open(0, closefd=False):
        if "jump" in command:
            offset += 3_000_000_000
        else:
            paused = "pause" in command
    ending = True


def work(recorder):
    client = recorder.client(node="n1")
    connection = http.client.HTTPConnection(urlsplit(store).netloc)
    seen = None

    def perform(_attempt):
        try:
            connection.request("POST", "/", json.dumps(operation).encode())
            reply = json.loads(connection.getresponse().read())
        except Exception:
            connection.close()
            raise
        if not reply["matched"]:
            raise Mismatch()
        return reply.get("value")

    for turn in itertools.count():
        time.sleep(0.008)
        if ending or recorder.stop.is_set():
            return
        if paused:
            continue
        fresh = own_id * 10**6 + next(written)
        operation = [{"f": "write", "value": fresh}, {"f": "read"}, {"f": "cas", "value": [seen, fresh]}][turn % 3]
        outcome = client.call(operation, perform)
        next(calls)
        if operation["f"] == "read" and outcome.type == "ok":
            seen = outcome.value


try:
    if resend:
        send_spool(resend, server=options["server"])
        sys.exit()
    threading.Thread(target=obey, daemon=True).start()
    with Recorder(**options) as recorder:
        say(run=recorder.run)
        threads = [threading.Thread(target=work, args=[recorder]) for _ in range(clients)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        while not ending and not recorder.stop.wait(0.02):
            pass
        recorder.fault({"f": "heal"})
        say(calls=next(calls), violation=recorder.violation and recorder.violation["anomalyTypes"])
    if seal:
        say(verdict=recorder.seal()["verdict"])
except AlibiError as error:
    say(code=error.code, message=str(error))
    sys.exit(2)
