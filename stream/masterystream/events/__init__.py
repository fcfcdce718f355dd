"""The contract: what comes in, what goes out, and translators for foreign formats."""
