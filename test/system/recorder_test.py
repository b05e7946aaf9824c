"""How the Python recorder records one call. python.test.ts runs this, and the tests that need a service."""

import asyncio
import decimal
import errno
import itertools
import json
import os
import random
import socket
import ssl
import tempfile
import threading
import time
import unittest
from unittest import mock

from alibi_recorder import AlibiError, DefiniteFailure, Mismatch, Recorder, _Clock, _clock_lag, before_effect

WRITE = {"f": "write", "key": "x", "value": 1}


def raising(error):
    def action(_attempt):
        raise error

    return action


def connecting(_attempt):
    with before_effect():
        raise ConnectionResetError(errno.ECONNRESET, "reset")


class Calls(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = os.path.join(folder.name, "h.jsonl")
        self.recorder = Recorder(file=self.path, fail_on=[KeyError, "ENOENT", 1213])
        self.addCleanup(self.recorder.close)
        self.client = self.recorder.client()

    def events(self):
        with open(self.path) as file:
            return [json.loads(line) for line in file]

    def dial(self, _attempt):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.path + ".sock")

    def test_a_tls_error_does_not_match_the_system_error_of_its_number(self):
        cut_off = raising(ssl.SSLWantReadError(2, "cut off"))
        self.assertEqual(self.client.call(WRITE, cut_off, fail_on=[errno.ENOENT]).type, "info")

    def test_a_coroutine_runs_on_the_callers_thread_between_its_events(self):
        async def read(_attempt):
            await asyncio.sleep(0)
            return [threading.get_ident(), time.monotonic_ns()]

        thread, moment = asyncio.run(self.client.call_async({"f": "read"}, read)).value
        invoke, ok = self.events()
        self.assertEqual(thread, threading.get_ident())
        self.assertTrue(invoke["time"] < moment < ok["time"])

    def test_coroutines_overlap_and_end_as_fail_or_info(self):
        async def stubborn(_attempt):
            try:
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                await asyncio.Event().wait()

        async def missing(_attempt):
            raise KeyError("x")

        async def main():
            calls = [(stubborn, 0.01), (missing, 60), (lambda _: asyncio.Event().wait(), None)]
            *ending, endless = [
                asyncio.ensure_future(self.recorder.client().call_async(WRITE, action, timeout=timeout))
                for action, timeout in calls
            ]
            outcomes = await asyncio.gather(*ending)
            endless.cancel()
            with self.assertRaises(asyncio.CancelledError):
                await endless
            return [outcome.type for outcome in outcomes]

        self.assertEqual(asyncio.run(main()), ["info", "fail"])
        types = [event["type"] for event in self.events()]
        self.assertEqual((types[:3], sorted(types[3:])), (["invoke"] * 3, ["fail", "info", "info"]))

    def test_times_are_on_either_side_of_the_action(self):
        for timeout in 10, None:
            outcome = self.client.call({"f": "read"}, lambda _: [time.monotonic_ns(), self.events()], timeout=timeout)
            *earlier, ok = self.events()
            self.assertEqual(outcome.value[1], earlier)
            self.assertTrue(earlier[-1]["time"] < outcome.value[0] < ok["time"])

    def test_only_declared_errors_are_failures(self):
        for action, kind, error in [
            (raising(ConnectionResetError(errno.ECONNRESET, "reset")), "info", "ECONNRESET"),
            (raising(ValueError()), "info", "ValueError"),
            (raising(KeyError(7)), "fail", "7"),
            (raising(OSError(errno.ENOENT, "gone")), "fail", "ENOENT"),
            (raising(OSError(1213, "deadlock")), "fail", "[Errno 1213] deadlock"),
            (raising(Mismatch()), "fail", "mismatch"),
            (raising(DefiniteFailure("no match")), "fail", "no match"),
            (connecting, "fail", "no effect: ECONNRESET"),
            (self.dial, "fail", "no effect: ENOENT"),
            (raising(OSError(-errno.ENOENT, "gone")), "fail", "ENOENT"),
            (raising(socket.gaierror(-2, "no such name")), "info", "[Errno -2] no such name"),
            (raising(socket.herror(2, "try again")), "info", "[Errno 2] try again"),
            (raising(ssl.SSLWantReadError(2, "cut off")), "info", "cut off"),
        ]:
            with self.subTest(error):
                process = self.client.process
                self.assertEqual(self.client.call(WRITE, action).type, kind)
                last = self.events()[-1]
                self.assertEqual((last["process"], last["type"], last["error"]), (process, kind, error))
                self.assertEqual(self.client.process != process, kind == "info")

    def test_a_timeout_is_info_and_its_late_answer_is_dropped(self):
        release, attempts = threading.Event(), []

        def stuck(attempt):
            attempts.append(attempt)
            return release.wait()

        self.assertEqual(self.client.call(WRITE, stuck, timeout=0.05, fail_on=lambda _: True).type, "info")
        release.set()
        self.assertEqual(self.client.call({"f": "read"}, lambda _: 5).value, 5)
        self.assertTrue(all(attempt.timed_out for attempt in attempts))
        summary = [(event["process"], event["type"]) for event in self.events()]
        self.assertEqual(summary, [(0, "invoke"), (0, "info"), (1, "invoke"), (1, "ok")])

    def test_values_and_notes(self):
        def read(attempt):
            attempt.note(version=2**63)
            return ({1}, {0: 13, b"k": b"v"}, "é\n".encode(), b"\xff")

        self.recorder.client(node="n2").call({"f": "read"}, read)
        ok = self.events()[1]
        self.assertEqual(ok["value"], [[1], {"0": 13, "k": "v"}, "é\n", {"hex": "ff"}])
        self.assertEqual((ok["version"], ok["node"]), (2**63, "n2"))

    def test_numbers_and_sets_have_one_exact_spelling(self):
        self.client.call({"f": "read"}, lambda _: [2.0**63, float("inf"), "Infinity", {"a", 16, 8, 0.5}])
        with open(self.path) as file:
            self.assertIn('"value":[9223372036854775808,1e999,"Infinity",[0.5,8,16,"a"]]', file.read())

    def test_a_read_that_would_pass_for_another_value_is_refused(self):
        for written, read, message in [
            ("NaN", float("nan"), "NaN"),
            (0.1, decimal.Decimal("0.10000000000000000001"), "Decimal"),
            ({"1": "a"}, {1: "a"}, "would compare equal"),
            ({"true": "a"}, {True: "a"}, "text or integers"),
            ({"k": 2}, {"k": 1, b"k": 2}, "spelt alike"),
            (b"\xff", {"hex": "ff"}, "would compare equal"),
        ]:
            with self.subTest(read):
                self.client.call({"f": "write", "value": written}, lambda _: None)
                self.assertRaisesRegex(AlibiError, message, self.recorder.client().call, {"f": "read"}, lambda _: read)
                self.assertEqual(self.events()[-1]["type"], "info")

    def test_mistakes_and_interrupts_are_info_and_raised(self):
        txn = {"f": "txn", "value": [["r", "x", None]]}
        for action, raised in [
            (lambda _: None, AlibiError),
            (lambda _: object(), AlibiError),
            (raising(KeyboardInterrupt()), KeyboardInterrupt),
        ]:
            self.assertRaises(raised, self.client.call, txn, action)
            self.assertEqual(self.events()[-1]["type"], "info")

    def test_misuse_is_refused(self):
        self.assertRaisesRegex(AlibiError, "list of errors", self.recorder.client, fail_on=KeyError)
        self.assertRaisesRegex(AlibiError, "list of errors", self.recorder.client, fail_on=[None])
        nested = self.client.call(WRITE, lambda _: self.client.call(WRITE, lambda _: None))
        self.assertIn("one operation at a time", str(nested.error))
        self.recorder.close()
        self.assertRaisesRegex(AlibiError, "closed", self.client.call, WRITE, lambda _: None)
        self.assertEqual(len(self.events()), 2)

    def test_a_forked_child_cannot_use_its_parents_recorder(self):
        child = os.fork()
        if child == 0:
            try:
                self.client.call(WRITE, lambda _: None, timeout=None)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        self.assertEqual(self.events(), [])


class Clock(unittest.TestCase):
    def test_the_true_offset_stays_within_the_bounds(self):
        choose = random.Random(5).randrange
        for _ in range(200):
            offset, ppm, local, clock = choose(-(10**15), 10**15), choose(-999, 1000), 0, None
            for _ in range(20):
                read_at = local + choose(5 * 10**7)
                sample = local, offset + read_at + read_at * ppm // 10**6, read_at + choose(5 * 10**7)
                self.assertTrue(clock is None or clock.adjust(sample))
                clock = clock or _Clock([sample], False, 0)
                local = sample[2] + choose(5 * 10**9)
                low, high = clock._bounds_at(local)
                self.assertTrue(low <= offset + local * ppm // 10**6 <= high)

    def test_a_coarse_clock_is_measured_and_its_error_covers_the_true_time(self):
        choose, tick = random.Random(5).randrange, 15_625_000
        with mock.patch("time.monotonic_ns", (now - now % tick for now in itertools.count(0, 10**5)).__next__):
            lag = _clock_lag()
        self.assertEqual(lag, 2 * tick)
        for offset in [0, 10**12] * 100:
            now, clock = choose(10**12), None
            for _ in range(20):
                sent, read_at, now = now, now + choose(10**5), now + 10**5
                sample = sent - sent % tick, offset + read_at, now - now % tick
                self.assertTrue(clock is None or clock.adjust(sample))
                clock = clock or _Clock([sample], True, lag)
                now += choose(10**8)
                with mock.patch("time.monotonic_ns", return_value=now - now % tick):
                    stamp, error = clock.read()
                self.assertLessEqual(abs(stamp - (offset + now)), error)


if __name__ == "__main__":
    unittest.main()
