"""The main token, and the signed tokens that it mints. Any worker with the same main token accepts them."""

from functools import cached_property
from hashlib import scrypt
from hmac import compare_digest

import jwt
from pydantic import SecretStr

from masterystream.service.web.access.roles import MAIN, Caller
from masterystream.service.web.problems import Refused

_ALGORITHM = "HS256"


def _bytes(text: str) -> bytes:
    return text.strip().encode(errors="surrogateescape")


class Tokens:
    def __init__(self, main: SecretStr, app_id: str) -> None:
        self._main, self._app_id = main, app_id

    @cached_property
    def _key(self) -> jwt.Key:
        """Whoever holds a signed token can test guesses at the main one, so each guess is made costly."""
        main, salt = _bytes(self._main.get_secret_value()), f"masterystream tokens {self._app_id}".encode()
        return jwt.Key.from_secret(
            scrypt(main, salt=salt, n=2**15, r=8, p=1, maxmem=2**26, dklen=32), _ALGORITHM
        )

    def mint(self, caller: Caller, expires_at: int) -> str:
        return jwt.encode({**caller._asdict(), "exp": expires_at}, self._key, _ALGORITHM)

    def caller(self, authorization: str) -> Caller:
        """Who sent this Authorization header. No message quotes it."""
        scheme, _, text = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (token := _bytes(text)):
            remedy = 'Send "Authorization: Bearer" and MASTERYSTREAM_HTTP_TOKEN, or a token that it minted.'
            raise Refused(401, f"The token is missing. {remedy}", "Authorization")
        if compare_digest(token, _bytes(self._main.get_secret_value())):
            return MAIN
        try:
            claims = jwt.decode(token, self._key, [_ALGORITHM], options={"require": ["exp"]})
        except jwt.ExpiredSignatureError:
            raise Refused(401, "The token has expired. Ask for a new one.", "Authorization") from None
        except jwt.InvalidTokenError:
            raise Refused(
                401, "The token is wrong. Check that all of it was copied.", "Authorization"
            ) from None
        return Caller(claims["role"], tuple(claims["groups"]), claims["name"])
