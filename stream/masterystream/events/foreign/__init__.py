"""Translators from other systems' events to the contract's fields, which are then validated as any answer is."""
