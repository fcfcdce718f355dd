"""`python -m deploy.local` fetches Kafka ahead of time, or names what must be installed first."""

import sys

from . import ServerError, kafka, redis

try:
    redis.program()
    kafka.jars()
    kafka.java()
except ServerError as error:
    sys.exit(str(error))
