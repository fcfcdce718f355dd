"""A loopback proxy in front of the suite's own broker, which can hold up or lose one commit."""

import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from deploy.local.server import HOST

END_TXN = (26).to_bytes(2)  # the request's API key in Kafka's protocol


@dataclass
class Hold:
    """Of the next commit's request or reply, until `release` passes it on or `drop` cuts its connection."""

    part: Literal["request", "reply"]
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
    def __init__(self, port, broker_port):
        self._listener = socket.create_server((HOST, port))
        self._broker = HOST, broker_port
        self._holds = []
        _in_background(self._accept)

    def hold(self, part):
        self._holds[:] = [hold := Hold(part)]
        return hold

    def close(self):
        _cut(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    broker = socket.create_connection(self._broker)
                except OSError:
                    client.close()
                    continue
                held_replies = {}  # by correlation id
                _in_background(_relay, client, broker, self._on_request, held_replies)
                _in_background(_relay, broker, client, self._on_reply, held_replies)

    def _on_request(self, frame, held_replies):
        if frame[:2] == END_TXN and frame[-1] == 1:  # its last field: 1 commits, 0 aborts
            with suppress(IndexError):
                hold = self._holds.pop()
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
