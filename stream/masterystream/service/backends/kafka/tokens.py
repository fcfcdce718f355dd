"""Tokens for SASL's OAUTHBEARER, from a command of the operator's."""

import asyncio
import shlex
import subprocess
import time

from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import AuthenticationFailedError

_REUSE_SECONDS = 60  # a worker makes many connections at once
_COMMAND_SECONDS = 10


class CommandTokens(AbstractTokenProvider):
    def __init__(self, command: str) -> None:
        self._command = shlex.split(command)
        self._token, self._expiry = "", 0.0
        self._turn = asyncio.Lock()

    async def token(self) -> str:
        async with self._turn:
            if time.monotonic() > self._expiry:
                self._token = await asyncio.to_thread(self._run)
                self._expiry = time.monotonic() + _REUSE_SECONDS
        return self._token

    def _run(self) -> str:
        """The command and what it prints may hold secrets, so an error quotes neither."""
        try:
            done = subprocess.run(
                self._command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_COMMAND_SECONDS
            )
        except subprocess.TimeoutExpired:
            fault = f"took over {_COMMAND_SECONDS} s"
        except OSError as error:
            fault = f"could not be run ({error.strerror})"
        else:
            if not done.returncode and len(words := done.stdout.split()) == 1 and words[0].isascii():
                return words[0].decode()
            fault = f"exited with {done.returncode}" if done.returncode else "did not print just one token"
        raise AuthenticationFailedError(f"MASTERYSTREAM_KAFKA_TOKEN_COMMAND {fault}")
