"""Translators from other systems' events to the fields of an answer, which the contract then validates."""
