"""A loopback proxy in front of the suite's own brokers, which can hold up or lose one request or reply."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from deploy.local.server import HOST

# A request begins with its API key and version, its correlation id, and its client's id.
_PRODUCE, _END_TXN = (0).to_bytes(2), (26).to_bytes(2)
_CLIENT_ID_AT = 8


def is_send(request):
    return request[:2] == _PRODUCE


def is_commit(request):
    return request[:2] == _END_TXN and request[-1] == 1  # 0 would abort


def writer_of(request):
    """The transactional id, which is the first field of both a send and a commit."""

    def end_of_string(at):
        return at + 2 + int.from_bytes(request[at : at + 2], signed=True)

    start = end_of_string(_CLIENT_ID_AT)
    return request[start + 2 : end_of_string(start)]


@dataclass
class Hold:
    """Of the next request that matches, or its reply. `release` passes it on; `drop` cuts the connection."""

    part: Literal["request", "reply"]
    matches: Callable[[bytes], bool]
    request: bytes = b""
    broker: tuple[str, int] | None = None  # that it was for
    caught: threading.Event = field(default_factory=threading.Event)
    _decided: threading.Event = field(default_factory=threading.Event)
    _dropped: bool = False

    def release(self):
        self._decided.set()

    def drop(self):
        self._dropped = True
        self._decided.set()

    def wait(self):
        self.caught.set()
        self._decided.wait()
        if self._dropped:
            raise ConnectionAbortedError


class Proxy:
    def __init__(self, broker_ports):
        """`broker_ports` has each broker's port under the one to listen on for it."""
        self._listeners = [socket.create_server((HOST, port)) for port in broker_ports]
        self._hold, self._turn = None, threading.Lock()
        for listener, port in zip(self._listeners, broker_ports.values(), strict=True):
            _in_background(self._accept, listener, (HOST, port))

    def hold(self, part, matches=is_commit):
        self._hold = hold = Hold(part, matches)
        return hold

    def deliver_late(self, hold):
        """A request whose own connection was cut reaches the broker after all."""
        with socket.create_connection(hold.broker) as broker:
            broker.sendall(len(hold.request).to_bytes(4) + hold.request)
            assert broker.recv(1), "The broker did not answer the late request."

    def close(self):
        for listener in self._listeners:
            _cut(listener)

    def _accept(self, listener, address):
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                try:
                    broker = socket.create_connection(address)
                except OSError:
                    client.close()
                    continue
                held_replies = {}  # by correlation id
                _in_background(_relay, client, broker, partial(self._on_request, address), held_replies)
                _in_background(_relay, broker, client, self._on_reply, held_replies)

    def _on_request(self, address, frame, held_replies):
        with self._turn:
            if not (hold := self._hold) or not hold.matches(frame):
                return
            self._hold, hold.request, hold.broker = None, frame, address
        if hold.part == "request":
            hold.wait()
        else:
            held_replies[frame[4:8]] = hold

    def _on_reply(self, frame, held_replies):
        if hold := held_replies.pop(frame[:4], None):
            hold.wait()


def _relay(source, target, inspect, held_replies):
    with suppress(OSError), source.makefile("rb") as stream:
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while len(size := stream.read(4)) == 4 and (frame := stream.read(int.from_bytes(size))):
            inspect(frame, held_replies)
            target.sendall(size + frame)
    _cut(source)
    _cut(target)


def _cut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)  # closing alone would not wake a thread that waits on it
    connection.close()


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()
