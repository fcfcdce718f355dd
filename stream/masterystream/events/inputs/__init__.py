"""What comes in: the contract, its parser, and translators for foreign formats."""
