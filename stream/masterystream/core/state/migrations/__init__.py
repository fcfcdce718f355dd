"""Opening students who were stored by an earlier release."""
