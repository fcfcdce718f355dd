"""What an operator sees: metrics, health, logs, `doctor` and `dump`."""
