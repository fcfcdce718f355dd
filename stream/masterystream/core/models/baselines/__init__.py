"""The simpler models. Each gives a chance for a skill, and takes its verbs from `defaults.py`."""
