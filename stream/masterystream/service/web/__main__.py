"""`python -m masterystream.service.web > schemas/openapi.json`."""

from masterystream.service.web import openapi

print(openapi.text(), end="")
