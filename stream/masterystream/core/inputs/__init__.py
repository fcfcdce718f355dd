"""The records that the step takes: their kinds, their fields and their ids."""
