"""The log and table interfaces, and their implementations on Kafka, on Redis and in memory."""
