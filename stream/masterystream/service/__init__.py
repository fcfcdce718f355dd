"""The live service: Faust agents between Kafka and Redis, and their HTTP API."""
