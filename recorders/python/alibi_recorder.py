"""Records a test's operations for Alibi, to a file, the service or both.

Copy this one file into your tests. It needs Python 3.8 and nothing else. docs/recording.md describes it.

    with Recorder(file="history.jsonl") as recorder:
        client = recorder.client()
        client.call({"f": "read", "key": "x"}, lambda attempt: store.get("x"))

A recorder may be shared by threads, each with a client of its own. Each process needs a recorder of its own.
"""

from __future__ import annotations

import asyncio
import contextlib
import dis
import errno
import http.client
import itertools
import json
import os
import queue
import random
import re
import shutil
import socket
import ssl
import threading
import time
import warnings
from collections.abc import Mapping as AnyMapping
from typing import Any, Awaitable, Callable, Dict, Iterator, Mapping, NamedTuple, Sequence, Tuple, Type, TypeVar, Union
from urllib.parse import quote, urlsplit

__all__ = [
    "AlibiError", "Attempt", "Client", "DefiniteFailure", "Mismatch", "Outcome", "Recorder", "before_effect", "send_spool"
]

Report = Dict[str, Any]
#: The exception classes, error numbers or names (such as "ENOENT") that prove an operation had no effect, or a test.
FailOn = Union[Sequence[Union[Type[BaseException], int, str]], Callable[[BaseException], bool]]
_Result = TypeVar("_Result")
_Batch = Tuple[str, bytes]  # The request's path and query, and its body.
_Sample = Tuple[int, int, int]  # Nanoseconds: when a request left, the service's clock, and when the answer came.
_Ending = Tuple[Any, Union[BaseException, None]]
_DEFAULT: Any = object()


class AlibiError(Exception):
    """`code` is usage, unreadable, unwritable, unreachable, refused, or that of a checker's refusal."""

    def __init__(self, code: str, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after


class _Lost(AlibiError):
    """The service went away from a request with no body, the only kind that it works on for long."""

    def __init__(self, service: _Service, message: str, retry_after: float = 0) -> None:
        super().__init__("unreachable", message, retry_after)
        self.service = service


class DefiniteFailure(Exception):
    """Raise this from an action that certainly had no effect."""


class Mismatch(DefiniteFailure):
    """Raise this from a cas that the store refused because it held another value. The check holds it to that."""

    def __init__(self) -> None:
        super().__init__("mismatch")


class _FailureBeforeEffect(DefiniteFailure):
    pass


@contextlib.contextmanager
def before_effect() -> Iterator[None]:
    """Marks steps that cannot make the operation take effect, such as connecting. Any error in them is a `fail`."""
    try:
        yield
    except DefiniteFailure:
        raise
    except Exception as error:
        raise _FailureBeforeEffect(str(error) or type(error).__name__) from error


class Outcome(NamedTuple):
    type: str  # ok, fail or info
    value: Any = None
    error: BaseException | None = None


class Attempt:
    """What an action is given."""

    def __init__(self) -> None:
        #: Turns true at the timeout. Discard the connection then, since its reply may still come.
        self.timed_out = False
        self._notes: dict[str, Any] = {}

    def note(self, **fields: Any) -> None:
        """Adds fields to the completion, such as a `version`."""
        self._notes = {**self._notes, **fields}


class _Call:
    """An operation in flight."""

    def __init__(self, timeout: float | None) -> None:
        self.attempt = Attempt()
        self.timeout = timeout
        #: What the action returned, and what it raised.
        self.ending: _Ending = None, None
        self.outcome = Outcome("info")

    def give_up(self) -> _Ending:
        self.attempt.timed_out = True
        return None, TimeoutError(f"no answer within {self.timeout} s")


class Client:
    """One client of the system under test. It does one operation at a time."""

    def __init__(self, recorder: Recorder, node: str | None, timeout: float | None, fail_on: FailOn) -> None:
        _validate_call(timeout, fail_on)
        #: The process of the next operation. It changes after each `info`.
        self.process = next(recorder._processes)
        self._recorder = recorder
        self._node = {} if node is None else {"node": node}
        self._timeout = timeout
        self._fail_on = fail_on
        self._busy = threading.Lock()
        self._helper: _Helper | None = None

    def call(
        self,
        operation: Mapping[str, Any],
        action: Callable[[Attempt], Any],
        *,
        timeout: float | None = _DEFAULT,
        fail_on: FailOn = _DEFAULT,
    ) -> Outcome:
        """Runs the action and records it. What the action raises is returned, as a `fail` or an `info`.

        The action returns the value of the `ok`, or None if that is the invocation's. It runs on a helper thread,
        which can be left behind at the timeout. With `timeout=None` it runs on this one.
        """
        with self._recording(operation, action, timeout, fail_on) as call:
            call.ending = self._run(action, call)
        return call.outcome

    async def call_async(
        self,
        operation: Mapping[str, Any],
        action: Callable[[Attempt], Awaitable[Any]],
        *,
        timeout: float | None = _DEFAULT,
        fail_on: FailOn = _DEFAULT,
    ) -> Outcome:
        """As `call`, for an action that is awaited. It runs on this event loop, and is cancelled at the timeout."""
        with self._recording(operation, action, timeout, fail_on) as call:
            task = asyncio.ensure_future(_awaited(action, call.attempt))
            try:
                # `wait_for` would wait on for an action that holds off its cancellation.
                await asyncio.wait([task], timeout=call.timeout)
                call.ending = task.result() if task.done() else call.give_up()
            finally:
                task.cancel()
        return call.outcome

    @contextlib.contextmanager
    def _recording(
        self, operation: Mapping[str, Any], action: object, timeout: float | None, fail_on: FailOn
    ) -> Iterator[_Call]:
        timeout = self._timeout if timeout is _DEFAULT else timeout
        fail_on = self._fail_on if fail_on is _DEFAULT else fail_on
        _validate_call(timeout, fail_on)
        _require(isinstance(operation.get("f"), str), 'an operation needs an "f", such as "read"')
        _require(callable(action), "pass the action as a function, so that it starts after its invocation is recorded")
        named = {**self._node, **operation}
        value = named.pop("value", None)
        encode = self._recorder._encoder.fields
        # Encoded now, because the action may fill in its reads in place.
        head, asked = encode(named), encode({"value": value})
        _require(self._busy.acquire(blocking=False), "a client does one operation at a time; make more clients")
        try:
            self._recorder._write(self.process, "invoke", head + asked)
            try:
                call = _Call(timeout)
                yield call
                attempt, (result, error) = call.attempt, call.ending
                if error is not None and not isinstance(error, Exception):
                    raise error
                notes = attempt._notes
                _require(not notes.keys() & {"key", "value", *named}, "a note cannot change the operation's own fields")
                if error is None:
                    outcome = Outcome("ok", result)
                    answered = _unanswered(encode, value, asked) if result is None else encode({"value": result})
                    tail = answered + encode(notes)
                else:
                    definite = not attempt.timed_out and _is_definite(error, fail_on)
                    outcome = Outcome("fail" if definite else "info", None, error)
                    described = _describe_failure(error) if definite else _describe(error)
                    if attempt.timed_out:
                        described = {"error": "timeout", "message": str(error)}
                    tail = asked + encode({**described, **notes})
            except BaseException as mistake:
                # Ctrl-C, or an answer that cannot be recorded. The operation may still have happened.
                self._helper = None
                self._complete("info", head + asked + encode(_describe(mistake)))
                raise
            self._complete(outcome.type, head + tail)
            call.outcome = outcome
        finally:
            self._busy.release()

    def _run(self, action: Callable[[Attempt], Any], call: _Call) -> _Ending:
        if call.timeout is None:
            return _caught(action, call.attempt)
        self._helper = self._helper or _Helper()
        self._helper.actions.put((action, call.attempt))
        try:
            return self._helper.endings.get(timeout=min(call.timeout, threading.TIMEOUT_MAX / 2))
        except queue.Empty:
            self._helper = None
            return call.give_up()

    def _complete(self, kind: str, fields: str) -> None:
        process = self.process
        if kind == "info":
            # The operation may yet take effect, so its process stays busy for good.
            self.process = next(self._recorder._processes)
        self._recorder._write(process, kind, fields)


class Recorder:
    """Records one process's part of a run. With a `server`, `run` is the id of a run to join, or a run to create."""

    def __init__(
        self,
        *,
        file: str | os.PathLike[str] | None = None,
        server: str | None = None,
        run: str | Mapping[str, Any] | None = None,
        token: str | None = None,
        stream: str = "recorder",
        spool: str | os.PathLike[str] = "alibi-spool",
        patience: float = 30,
        timeout: float | None = 10,
        fail_on: FailOn = (),
    ) -> None:
        _require(file is not None or server is not None, "a recorder needs a file, a server or both")
        _require(server is not None or not isinstance(run, str), "a recorder needs a server to join a run")
        _require(server is None or run, 'with a server, give run: the id of a run to join, or {"model": ...}')
        _require(re.fullmatch(r"\w[\w.-]{0,47}", stream, re.A), "a stream's name is up to 48 letters, digits, . and -")
        _require(patience > 0, "patience must be a number of seconds above 0")
        _validate_call(timeout, fail_on)
        #: The run's id on the service, by which other processes join it.
        self.run: str | None = None
        #: Set when there is no point in going on: the run is invalid, or events can no longer be recorded.
        self.stop = threading.Event()
        #: The live report, from the moment that the service finds the run invalid.
        self.violation: Report | None = None
        self._timeout, self._fail_on, self._patience = timeout, fail_on, patience
        self._processes = itertools.count()
        self._encoder = _Encoder()
        self._pid = os.getpid()
        # The clock is read under this lock, so the order of the lines is the order of their times.
        self._lock = threading.Condition()
        self._closing = threading.Lock()
        self._closed = False
        self._failure: AlibiError | None = None
        self._stream: _Stream | None = None
        self._service = None if server is None else _Service(server, token)
        self._file = None if file is None else _File(os.fspath(file))
        if not self._service:
            return
        try:
            if not isinstance(run, str):
                body = _Encoder().json(run).encode()
                run = self._service.json("POST", "/v1/runs", body, "application/json", patience=patience)["id"]
            self.run = str(run)
            # Two processes under one name would take each other's batches for repeats.
            name = f"{stream}-{os.urandom(4).hex()}"
            folder = os.path.join(os.path.abspath(spool), name)
            self._stream = _Stream(self._service, self.run, name, _Spool(folder), patience, self._lock, self.stop)
            self._mark_shared_run()
        except BaseException:
            self.close()
            raise
        _start(self._watch, self._service, self.run)

    def client(
        self, *, node: str | None = None, timeout: float | None = _DEFAULT, fail_on: FailOn = _DEFAULT
    ) -> Client:
        timeout = self._timeout if timeout is _DEFAULT else timeout
        return Client(self, node, timeout, self._fail_on if fail_on is _DEFAULT else fail_on)

    def fault(self, fault: Mapping[str, Any]) -> None:
        """Records an event of the nemesis, such as {"f": "kill", "value": {"target": "osd.1"}}."""
        fields = dict(fault)
        kind = fields.pop("type", "info")
        _require(isinstance(fields.get("f"), str), 'a fault needs an "f", such as "kill"')
        _require(kind in ("info", "fail"), "a fault's type is info or fail")
        self._write('"nemesis"', kind, _Encoder().fields(fields))

    def close(self) -> None:
        """Ends this process's part, and raises unless all of it is saved. Open operations count as `info`."""
        self._require_own_process()
        with self._closing:
            with self._lock:
                first, self._closed = not self._closed, True
            if first:
                unsent = self._stream.close() if self._stream else None
                if not unsent:
                    self._mark_shared_run()
                unwritten = self._file.close() if self._file else None
                self._failure = unsent or unwritten
                if self._service:
                    self._service.close()
        if self._failure:
            raise self._failure

    def seal(self) -> Report:
        """Closes, ends the whole run, and gives its final report. Call it once every other process has closed."""
        self.close()
        if not self._service or not self.run:
            raise AlibiError("usage", "there is no server to seal the run; check the file instead")
        with contextlib.closing(self._service) as service:
            report = service.json("POST", f"{_run_path(self.run)}/seal", timeout=None, patience=self._patience)
        if report["verdict"] == "error":
            raise AlibiError(report["error"]["code"], report["error"]["message"])
        return report

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _mark_shared_run(self) -> None:
        if self._file and self._stream and self._stream.has_company():
            self._file.mark_partial()

    def _require_own_process(self) -> None:
        _require(os.getpid() == self._pid, "a recorder cannot cross a fork; open one in each process")

    def _write(self, process: int | str, kind: str, rest: str) -> None:
        self._require_own_process()
        fields = f'"process":{process},"type":"{kind}"{rest}'
        is_completion = kind != "invoke" and isinstance(process, int)
        with self._lock:
            if self._closed:
                _require(is_completion, "the recorder is closed")
                return
            line = self._stream.add(fields) if self._stream else _line(time.monotonic_ns(), fields)
            if self._file and not self._file.write(line):
                self.stop.set()

    def _watch(self, service: _Service, run: str) -> None:
        failures = 0
        while not self._closed:
            # The service answers at once for a run that is stalled or judged, so asking again at once would spin.
            pause = 0.25
            try:
                state = service.json("GET", f"{_run_path(run)}?wait=20")
                if state.get("historyVerdict") == "invalid" and state.get("report"):
                    report = state["report"]
                    self.violation = service.json("GET", f"{_run_path(run)}/report") if "abridged" in report else report
                    self.stop.set()
                    return
                failures = 0
            except AlibiError as error:
                if error.code != "unreachable":
                    warnings.warn(f"no live verdict: {error}")
                    return
                failures += 1
                pause = _pause_after(failures, error)
            time.sleep(pause)


def send_spool(folder: str | os.PathLike[str], *, server: str, token: str | None = None, patience: float = 30) -> None:
    """Sends the batches that a recorder left in `folder`, and deletes each once it is acknowledged."""
    spool = _Spool(os.fspath(folder))
    numbers = spool.numbers()
    _require(numbers, f"{spool.folder} holds no batches; name a folder inside the spool")
    with contextlib.closing(_Service(server, token)) as service:
        for number in numbers:
            service.send("POST", *spool.get(number), patience=patience)
            spool.remove(number)
    spool.remove_if_empty()


# Actions and their outcomes


class _Helper:
    """The thread on which a client's actions run. It ends once it is idle and nothing refers to it."""

    def __init__(self) -> None:
        self.actions: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.endings: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
        _start(self._serve, self.actions, self.endings)

    def __del__(self) -> None:
        self.actions.put(None)

    @staticmethod
    def _serve(actions: queue.SimpleQueue[Any], endings: queue.SimpleQueue[Any]) -> None:
        for job in iter(actions.get, None):
            endings.put(_caught(*job))
            del job  # The action may refer to its client, and so to this helper.


def _caught(action: Callable[[Attempt], Any], attempt: Attempt) -> _Ending:
    try:
        return action(attempt), None
    except BaseException as error:
        return None, error


async def _awaited(action: Callable[[Attempt], Awaitable[Any]], attempt: Attempt) -> _Ending:
    try:
        return await action(attempt), None
    except Exception as error:
        return None, error


def _validate_call(timeout: float | None, fail_on: FailOn) -> None:
    _require(timeout is None or timeout > 0, "timeout must be a number of seconds above 0, or None")
    # A class is callable, and as a test it would turn every error into a definite failure.
    is_test = callable(fail_on) and not isinstance(fail_on, type)
    # None in the list would match every error that has no code.
    is_list = isinstance(fail_on, (list, tuple)) and None not in fail_on
    _require(is_test or is_list, "fail_on must be a list of errors, or a function")


def _is_definite(error: BaseException, fail_on: FailOn) -> bool:
    if isinstance(error, DefiniteFailure):
        return True
    if callable(fail_on):
        return fail_on(error) is True
    # OpenSSL has small numbers of its own, and its errors can come after the request was sent.
    codes = () if isinstance(error, ssl.SSLError) else (_code_of(error), getattr(error, "errno", None))
    return any(isinstance(error, item) if isinstance(item, type) else item in codes for item in fail_on)


def _code_of(error: BaseException | None) -> str | None:
    code, number = getattr(error, "code", None), getattr(error, "errno", None)
    if isinstance(code, str):
        return code
    # The `errno` of a resolver or of TLS is not the system's: an unknown host has -2, which is no ENOENT.
    if not isinstance(number, int) or isinstance(error, (socket.gaierror, socket.herror, ssl.SSLError)):
        return None
    return errno.errorcode.get(abs(number))


def _origin_of(error: BaseException) -> BaseException | None:
    if isinstance(error, Mismatch):
        return None  # The code of its cause must not replace its own word.
    return error.__cause__ if isinstance(error, DefiniteFailure) else error


def _describe(error: BaseException) -> dict[str, str]:
    """`error` is the code where there is one."""
    code = _code_of(_origin_of(error))
    message = (str(error) or type(error).__name__)[:500].encode(errors="replace").decode()
    return {"error": code, "message": message} if code else {"error": message}


def _describe_failure(error: BaseException) -> dict[str, str]:
    """Models such as RADOS take the `error` of a `fail` for the store's answer to the operation.

    One from an earlier step is marked, or else a missing socket would read as a missing object.
    """
    fields = _describe(error)
    is_early = isinstance(error, _FailureBeforeEffect) or _is_from_socket(_origin_of(error))
    return {**fields, "error": f"no effect: {fields['error']}"} if is_early else fields


def _is_from_socket(error: BaseException | None) -> bool:
    """An OSError does not name its system call. A socket's has no file name, and no `raise` statement began it."""
    if not isinstance(error, OSError) or error.filename is not None or error.__traceback__ is None:
        return False
    origin = error.__traceback__
    while origin.tb_next:
        origin = origin.tb_next
    return not origin.tb_frame.f_code.co_code.startswith(bytes([dis.opmap["RAISE_VARARGS"]]), origin.tb_lasti)


def _unanswered(encode: Callable[[Mapping[str, Any]], str], value: Any, asked: str) -> str:
    """The value of an `ok` whose action returned None. A blank read would pass for an empty answer: a false alarm."""
    items = value if isinstance(value, (list, tuple)) else []
    steps = [list(step) for step in items if isinstance(step, (list, tuple))]
    blank = any((step[:1] == ["r"] or len(step) == 3) and step[2:3] in ([], [None]) for step in steps)
    changed = bool(steps) and encode({"value": value}) != asked
    _require(not blank and not changed, "the action returned None; it must return its steps, with the reads filled in")
    return asked


# Events


class _Encoder:
    """Turns what drivers return into JSON, or refuses it. `json.dumps` would make some values that differ equal."""

    # Pairs that JSON can only spell alike. One history may hold either of a pair, but not both.
    _KEYS = ("integers as keys", 'keys such as "1"')
    _BYTES = ("bytes that are not text", 'dicts such as {"hex": "ff"}')
    _INTEGER = re.compile(r"0|-?[1-9][0-9]*")

    def __init__(self) -> None:
        self._chosen: dict[tuple[str, str], int] = {}

    def fields(self, fields: Mapping[str, Any]) -> str:
        """The fields as JSON without braces, each after a comma, so that an event is made by joining strings."""
        reserved = fields.keys() & {"type", "process", "time", "index"}
        _require(not reserved, "the recorder sets type, process, time, index")
        return "," + self.json(fields)[1:-1] if fields else ""

    def json(self, value: Any, depth: int = 0) -> str:
        if type(value) is int:
            return str(value)  # Several times as fast, for the commonest value.
        if value is None or isinstance(value, (str, int)):
            return json.dumps(value)
        if isinstance(value, float):
            _require(value == value, "cannot record NaN, which JSON cannot spell")
            # Past 2^53, the shortest spelling of a float is that of another integer. Parsers read 1e999 as infinity.
            return json.dumps(int(value) if value.is_integer() else value).replace("Infinity", "1e999")
        if isinstance(value, (bytes, bytearray, memoryview)):
            with contextlib.suppress(UnicodeDecodeError):
                return json.dumps(bytes(value).decode())
            # Replacing what is not text would make different values equal.
            self._choose(self._BYTES, 0)
            return f'{{"hex":"{bytes(value).hex()}"}}'
        _require(depth < 128, "cannot record a value that is circular, or nested 128 levels deep")
        if isinstance(value, (list, tuple, set, frozenset)):
            items = [self.json(item, depth + 1) for item in value]
            return f"[{','.join(items if isinstance(value, (list, tuple)) else sorted(items, key=_place_of))}]"
        if isinstance(value, AnyMapping):
            fields = {self._name_of(key, depth + 1): self.json(item, depth + 1) for key, item in value.items()}
            _require(len(fields) == len(value), "cannot record a dict with two keys that are spelt alike")
            if len(fields) == 1 and fields.get('"hex"', "").startswith('"'):
                self._choose(self._BYTES, 1)
            return "{" + ",".join(f"{name}:{item}" for name, item in fields.items()) + "}"
        kind = type(value).__name__
        raise AlibiError("usage", f"cannot record a {kind}; give numbers, strings, bytes, lists and dicts")

    def _name_of(self, key: Any, depth: int) -> str:
        text = self.json(key, depth)
        is_text = text.startswith('"')
        if self._INTEGER.fullmatch(text[1:-1] if is_text else text):
            self._choose(self._KEYS, int(is_text))
        elif not is_text:
            raise AlibiError("usage", f"cannot record the key {text[:80]}; a dict's keys are text or integers")
        return text if is_text else f'"{text}"'

    def _choose(self, pair: tuple[str, str], which: int) -> None:
        if self._chosen.setdefault(pair, which) != which:
            both = " and ".join(pair)
            raise AlibiError("usage", f"cannot record both {both}, which would compare equal; keep to one of them")


def _place_of(text: str) -> tuple[int, Any]:
    """Equal sets must give equal lists. Numbers come first, and then text."""
    value = json.loads(text)
    return (0, value) if type(value) in (int, float) else (1, value) if isinstance(value, str) else (2, text)


def _line(nanos: int, fields: str) -> bytes:
    return f'{{"time":{nanos},{fields}}}\n'.encode()


class _File:
    """Each event reaches the kernel before the test goes on, so a killed test leaves a true history."""

    _PARTIAL = b'{"process":"recorder","type":"info","f":"gap","error":"other recorders have a part in this run"}\n'

    def __init__(self, path: str) -> None:
        _require(re.search(r"\.(jsonl|ndjson|json)$", path, re.I), f"the file is JSON Lines, so {path!r} needs .jsonl")
        self._path = os.path.realpath(path)
        self._size = 0
        self._is_partial = False
        self._failure: AlibiError | None = None
        with _as_error("unwritable", "cannot write the history"):
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            self._file = open(path, "wb", buffering=0)

    def write(self, line: bytes) -> bool:
        """Once an event is lost, no later one is written, so that the file stays a true prefix of the run."""
        if self._failure:
            return False
        rest = line
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self._failure = AlibiError("unwritable", f"cannot write the history: {error}")
            if rest == line:
                # A torn last line tells a checker that operations are missing, and takes no room to make.
                with contextlib.suppress(OSError):
                    self._file.truncate(max(self._size - 2, 0))
            return False
        self._size += len(line)
        return True

    def mark_partial(self) -> None:
        """Puts a gap before all its events, so that what others wrote is no anomaly when the file is checked alone."""
        if self._is_partial or self._failure:
            return
        draft = f"{self._path}.part"
        self._file.close()
        try:
            with open(self._path, "rb") as old, open(draft, "wb") as copy:
                shutil.copymode(self._path, draft)
                copy.write(self._PARTIAL)
                shutil.copyfileobj(old, copy)
            os.replace(draft, self._path)
            self._file = open(self._path, "ab", buffering=0)
            self._size, self._is_partial = self._size + len(self._PARTIAL), True
        except OSError as error:
            self._failure = AlibiError("unwritable", f"cannot write the history: {error}")
            with contextlib.suppress(OSError):
                os.remove(draft)

    def close(self) -> AlibiError | None:
        self._file.close()
        return self._failure


# The service


class _Clock:
    """The service's clock as seen from here, with a bound on the error (Cristian, 1989).

    The service reads its clock between our sending and our receiving, which bounds the offset from both sides.
    """

    # NTP may slew each of the two clocks by 500 parts in a million, so they part by at most 1 in this many.
    _DRIFT_DIVISOR = 1000
    # Nanoseconds. No request and its answer pass between two processes in less.
    _MAX_FINE_LAG = 10_000

    def __init__(self, samples: Sequence[_Sample], is_loopback: bool, lag: int) -> None:
        """Each local reading, in a sample or of an event, may be up to `lag` behind the moment that it was taken."""
        # A tunnel also ends on loopback, so the samples too must say that the clock is ours.
        is_ours = is_loopback and all(sent <= remote <= received for sent, remote, received in samples)
        self.shared = is_ours and lag <= self._MAX_FINE_LAG
        self._lag = lag
        self._shift = 0  # Added to the service's clock once that has gone back, since a stream's times cannot.
        self._low, self._high = self._bounds_of(samples[0])
        self._at = samples[0][2]
        self._latest: int | None = None
        for sample in samples[1:]:
            self.adjust(sample)

    def adjust(self, sample: _Sample) -> bool:
        """Returns False if the sample contradicts the earlier ones: a clock has jumped."""
        (low, high), (old_low, old_high) = self._bounds_of(sample), self._bounds_at(sample[2])
        agrees = low <= old_high and old_low <= high
        back = old_low - low if high < old_low else 0
        self._shift += back
        self._low, self._high = (max(low, old_low), min(high, old_high)) if agrees else (low + back, high + back)
        self._at = sample[2]
        return agrees

    def read(self) -> tuple[int, int]:
        """The time and its error. Times never run backwards, even where a new sample has moved the offset back."""
        local = time.monotonic_ns()
        if self.shared:
            return local, 0
        low, high = self._bounds_at(local)
        high += self._lag
        guess = local + (low + high) // 2
        self._latest = now = guess if self._latest is None else max(guess, self._latest)
        return now, max(now - (local + low), local + high - now)

    def _bounds_of(self, sample: _Sample) -> tuple[int, int]:
        sent, remote, received = sample
        drift = (received + self._lag - sent) // self._DRIFT_DIVISOR
        return remote + self._shift - received - self._lag - drift, remote + self._shift - sent + drift

    def _bounds_at(self, local: int) -> tuple[int, int]:
        drift = (local + self._lag - self._at) // self._DRIFT_DIVISOR + 1
        return self._low - drift, self._high + drift


def _clock_lag() -> int:
    """How far a reading can be behind. On Windows before Python 3.13, the clock moves only every 15 or 16 ms."""
    readings = (now for now, _ in itertools.groupby(time.monotonic_ns() for _ in range(_MAX_CLOCK_READINGS)))
    ticks = list(itertools.islice(readings, 4))
    _require(len(ticks) > 1, "time.monotonic_ns() stands still, so events cannot be timed")
    # The shortest step is one that no other thread has lengthened. It is doubled, since steps are uneven.
    return 2 * min(after - before for before, after in zip(ticks, ticks[1:]))


_MAX_CLOCK_READINGS = 30_000_000


class _Stream:
    """Cuts events into batches and delivers them in order.

    A batch's bytes are fixed once it is cut, and the service takes a repeat as a no-op, so sending again after any
    doubt neither loses nor doubles an event. All state is guarded by the recorder's lock.

    Live checking cannot pass the last event of an open stream, so an idle one sends heartbeats. Each quotes a reading
    of the service's own clock. Whatever is recorded after that reading has come back truly happens after it, however
    wrong the local clock is.
    """

    _TICK = 0.05
    _MAX_BATCH_AGE = 1.0  # While a batch is on its way, the next one grows, but not for longer than this.
    _MAX_BATCH_BYTES = 1 << 19
    _MAX_BATCHES_IN_MEMORY = 8  # A service that falls this far behind is treated like one that is down.
    _SAMPLE_EVERY = 0.25
    _CLOCK_JUMP = '"process":"recorder","type":"info","f":"gap","error":"a clock jumped, so times are in doubt"'

    def __init__(
        self,
        service: _Service,
        run: str,
        name: str,
        spool: _Spool,
        patience: float,
        lock: threading.Condition,
        stop: threading.Event,
    ) -> None:
        self._service, self._spool, self._patience, self._lock, self._stop = service, spool, patience, lock, stop
        self._run_path = _run_path(run)
        self._name = name
        self._closed = False
        self._seq = 1
        self._lines = bytearray()
        self._clock_error = 0
        self._cut_at = self._active_at = time.monotonic()
        self._held: dict[int, _Batch] = {}  # The newest. They go to the spool oldest first, so it never has a hole.
        self._acknowledged = self._added = 0  # Batches are numbered as they are added.
        self._spooling = self._abandoned = False
        self._outage: AlibiError | None = None
        self._failure: AlibiError | None = None
        samples = [_patiently(patience, service.sample_clock) for _ in range(5)]
        self._clock = _Clock(samples, service.is_loopback, _clock_lag())
        service.send("POST", self._path_of(0), b"", patience=patience)
        # The service may have checked up to this moment, which the first event must be after, error and all.
        time.sleep(2.1 * self._clock.read()[1] / 1e9)
        for work in self._keep_cutting, self._keep_sending, self._keep_time:
            _start(work)

    def add(self, fields: str) -> bytes:
        self._active_at = time.monotonic()
        now, error = self._clock.read()
        line = _line(now, fields)
        self._clock_error = max(self._clock_error, error)
        self._lines += line
        if len(self._lines) >= self._MAX_BATCH_BYTES:
            self._cut()
        return line

    def close(self) -> AlibiError | None:
        """Gives an error unless the service has acknowledged every event."""
        with self._lock:
            self._cut(last=True)
            self._closed = True
            try:
                self._drain()
            finally:
                self._abandoned = True
                self._spill()
                self._lock.notify_all()
            if self._acknowledged == self._added:
                return self._failure
            cause = self._failure or self._outage or AlibiError("unreachable", "the service does not answer")
            if self._held:
                return cause
            return AlibiError(cause.code, f"{cause}; the events that it has not taken are in {self._spool.folder}")

    def has_company(self) -> bool:
        """Whether the run is known to have the streams of other recorders."""
        with contextlib.suppress(AlibiError):
            streams = self._service.json("GET", self._run_path)["streams"]
            return any(stream["name"] != self._name for stream in streams)
        return False

    def _drain(self) -> None:
        """Waits until all is delivered, or until the patience passes with no batch acknowledged."""
        patience = min(self._patience, threading.TIMEOUT_MAX / 2)
        while self._acknowledged < self._added and not self._abandoned:
            before = self._acknowledged
            if not self._lock.wait_for(lambda: self._acknowledged > before or self._abandoned, patience):
                return

    def _path_of(self, seq: int) -> str:
        return f"{self._run_path}/events?stream={self._name}&seq={seq}"

    def _cut(self, last: bool = False) -> None:
        flags = f"&clock-error={self._clock_error}" if self._clock_error else ""
        path = f"{self._path_of(self._seq)}{flags}{'&last=true' if last else ''}"
        self._seq += 1
        self._held[self._added] = path, bytes(self._lines)
        self._added += 1
        self._lines, self._clock_error, self._cut_at = bytearray(), 0, time.monotonic()
        if self._spooling or len(self._held) > self._MAX_BATCHES_IN_MEMORY:
            self._spill()
        self._lock.notify_all()

    def _spill(self) -> None:
        self._spooling = True
        try:
            for number in list(self._held):
                self._spool.put(number, self._held[number])
                del self._held[number]
        except AlibiError as error:
            self._failure = self._failure or error
            self._stop.set()

    def _keep_cutting(self) -> None:
        while not self._closed:
            time.sleep(self._TICK)
            with self._lock:
                due = self._acknowledged == self._added or time.monotonic() - self._cut_at >= self._MAX_BATCH_AGE
                if due and self._lines:
                    self._cut()

    def _keep_sending(self) -> None:
        failures = 0
        while True:
            try:
                with self._lock:
                    self._lock.wait_for(lambda: self._acknowledged < self._added or self._abandoned)
                    if self._abandoned:
                        return
                    batch = self._held.get(self._acknowledged) or self._spool.get(self._acknowledged)
                self._service.send("POST", *batch)
                self._note_acknowledged()
                failures = 0
            except AlibiError as error:
                with self._lock:
                    if self._abandoned:
                        return
                    self._outage = error
                    self._spill()
                    if error.code != "unreachable":
                        self._failure, self._abandoned = self._failure or error, True
                        self._stop.set()
                        self._lock.notify_all()
                        return
                failures += 1
                time.sleep(_pause_after(failures, error))

    def _note_acknowledged(self) -> None:
        with self._lock:
            if self._abandoned:
                return
            if self._held.pop(self._acknowledged, None) is None:
                self._spool.remove(self._acknowledged)
            self._acknowledged += 1
            self._outage = None
            if self._spooling and self._acknowledged == self._added:
                self._spooling = False
                self._spool.remove_if_empty()
            self._lock.notify_all()

    def _is_idle(self) -> bool:
        """Whether the service has every event, and none has come for a while."""
        is_quiet = time.monotonic() - self._active_at >= self._SAMPLE_EVERY
        return is_quiet and self._acknowledged == self._added and not self._lines

    def _keep_time(self) -> None:
        while not self._closed:
            # With no sample the error just goes on growing, and with no heartbeat the live verdict waits.
            with contextlib.suppress(AlibiError):
                if not self._clock.shared or self._is_idle():
                    self._use_sample(self._service.sample_clock())
            time.sleep(self._SAMPLE_EVERY)

    def _use_sample(self, sample: _Sample) -> None:
        with self._lock:
            if self._closed:
                return
            if not self._clock.shared and not self._clock.adjust(sample):
                self.add(self._CLOCK_JUMP)
            if not self._is_idle():
                return
            path = f"{self._run_path}/heartbeat?stream={self._name}&seq={self._seq}&until={sample[1]}"
        self._service.send("POST", path, timeout=5)


class _Spool:
    """A folder with a file for each batch, numbered in order: the request's path and query on a line, then its body."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def put(self, number: int, batch: _Batch) -> None:
        """The file appears whole or not at all, whenever the process is killed."""
        with _as_error("unwritable", "cannot spool events"):
            os.makedirs(self.folder, 0o700, exist_ok=True)
            with open(f"{self._file_of(number)}.part", "wb") as file:
                file.write(f"{batch[0]}\n".encode() + batch[1])
            os.replace(file.name, self._file_of(number))

    def get(self, number: int) -> _Batch:
        with _as_error("unreadable", "cannot read the spool"), open(self._file_of(number), "rb") as file:
            head, body = file.readline(), file.read()
        if not re.fullmatch(rb"/v1/runs/[^/\s]+/events\?[!-~]+\n", head) or not head.isascii():
            raise AlibiError("unreadable", f"{self._file_of(number)} is not a spooled batch")
        return head[:-1].decode(), body

    def remove(self, number: int) -> None:
        # A batch that stays is only sent again, which does no harm.
        with contextlib.suppress(OSError):
            os.remove(self._file_of(number))

    def numbers(self) -> list[int]:
        with _as_error("unreadable", "cannot read the spool"):
            names = os.listdir(self.folder)
        return sorted(int(name.split(".")[0]) for name in names if re.fullmatch(r"\d+\.batch", name))

    def remove_if_empty(self) -> None:
        with contextlib.suppress(OSError):
            os.rmdir(self.folder)

    def _file_of(self, number: int) -> str:
        return os.path.join(self.folder, f"{number:09d}.batch")


class _Service:
    """Requests to the service, each thread on its own connection. Only an `unreachable` error is worth a retry."""

    def __init__(self, address: str, token: str | None) -> None:
        try:
            url = urlsplit(address)
            host, port = url.hostname, url.port
        except ValueError:
            host = None
        if not host or url.scheme not in ("http", "https"):
            raise AlibiError("usage", f"the server must be a URL such as http://127.0.0.1:7411, not {address!r}")
        secret = (os.environ.get("ALIBI_TOKEN", "") if token is None else token).strip()
        _require(re.fullmatch(r"[!-~]*", secret), "a token is printable ASCII with no spaces")
        self.is_loopback = bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1", host))
        self._prefix = url.path.rstrip("/")
        self._url = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{self._prefix}"
        self._headers = {"authorization": f"Bearer {secret}"} if secret else {}
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        self._connect: Callable[[], http.client.HTTPConnection] = lambda: kind(host, port or kind.default_port)
        self._connections: dict[int, http.client.HTTPConnection] = {}

    def send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        content_type: str = "application/x-ndjson",
        timeout: float | None = 30,
        patience: float = 0,
    ) -> bytes:
        headers = self._headers if body is None else {**self._headers, "content-type": content_type}
        return _patiently(patience, lambda: self._send_once(method, path, body, headers, timeout))

    def json(self, *request: Any, **options: Any) -> dict[str, Any]:
        body = self.send(*request, **options)
        try:
            return dict(json.loads(body))
        except (TypeError, ValueError):
            raise AlibiError("refused", f"{self._url} is not an Alibi service: it answered {body[:80]!r}") from None

    def hail(self) -> None:
        """Raises unless the service answers, whatever it says."""
        try:
            self.send("GET", "/v1/health")
        except AlibiError as error:
            if error.code == "unreachable":
                raise

    def sample_clock(self) -> _Sample:
        sent = time.monotonic_ns()
        body = self.send("GET", "/v1/time", timeout=5)
        received = time.monotonic_ns()
        digits = re.search(rb'"time":\s*(\d+)', body)
        if not digits:
            raise AlibiError("refused", f"{self._url} is not an Alibi service: it answered {body[:80]!r}")
        return sent, int(digits.group(1)), received

    def close(self) -> None:
        """Wakes the threads that wait for an answer. A later request connects anew."""
        connections, self._connections = self._connections, {}
        for sock in filter(None, [connection.sock for connection in list(connections.values())]):
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
            sock.close()

    def _send_once(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], timeout: float | None
    ) -> bytes:
        thread = threading.get_ident()
        connection = self._connections[thread] = self._connections.get(thread) or self._connect()
        try:
            connection.timeout = timeout
            if connection.sock:
                connection.sock.settimeout(timeout)
            connection.request(method, self._prefix + path, body, headers)
            response = connection.getresponse()
            answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            message = f"cannot reach {self._url}: {error}"
            is_lost = body is None and not isinstance(error, socket.timeout)
            raise (_Lost(self, message) if is_lost else AlibiError("unreachable", message)) from None
        if response.status < 300:
            return answer
        detail = repr(answer[:80])
        with contextlib.suppress(KeyError, TypeError, ValueError):
            refusal = json.loads(answer)["error"]
            detail = refusal["message"] + (f" (line {refusal['line']})" if refusal.get("line") else "")
        code = "unreachable" if response.status in (408, 429) or response.status >= 500 else "refused"
        retry_after = response.getheader("retry-after", "")
        seconds = int(retry_after) if retry_after.isdecimal() else 0
        message = f"{self._url} answered {response.status}: {detail}"
        # A proxy answers so for a service that has gone.
        is_lost = body is None and response.status in (502, 504)
        raise _Lost(self, message, seconds) if is_lost else AlibiError(code, message, seconds)


# A request that is lost in fewer seconds than this may be lost every time.
_MIN_UPTIME = 1.0


def _patiently(patience: float, step: Callable[[], _Result]) -> _Result:
    """Repeats the step while the service is unreachable, until one outage has lasted for `patience` seconds.

    An outage has ended once the service holds the request again, as in a long seal. A proxy may hold it too, so the
    service is hailed first.
    """
    deadline: float | None = None
    absent: _Service | None = None
    failures = 0
    while True:
        up_since = float("inf")
        try:
            if absent:
                absent.hail()
                up_since = time.monotonic()
            return step()
        except AlibiError as error:
            now, failures = time.monotonic(), failures + 1
            if deadline is None or (isinstance(error, _Lost) and now - up_since >= _MIN_UPTIME):
                deadline = now + patience
            if error.code != "unreachable" or now >= deadline:
                raise
            absent = error.service if isinstance(error, _Lost) else absent
            time.sleep(min(deadline - now, _pause_after(failures, error)))


# Not the module's own generator, which a test may have seeded.
_JITTER = random.Random()


def _pause_after(failures: int, error: AlibiError) -> float:
    """The jitter keeps many recorders from returning at once."""
    return max(error.retry_after, min(0.05 * (1 << min(failures - 1, 5)), 1) * _JITTER.uniform(0.5, 1))


def _run_path(run: str) -> str:
    return f"/v1/runs/{quote(run, safe='')}"


def _start(work: Callable[..., None], *arguments: Any) -> None:
    threading.Thread(target=work, args=arguments, name="alibi-recorder", daemon=True).start()


def _require(holds: object, message: str) -> None:
    if not holds:
        raise AlibiError("usage", message)


@contextlib.contextmanager
def _as_error(code: str, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AlibiError(code, f"{what}: {error}") from error
