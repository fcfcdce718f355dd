"""What there is to learn, and its tables for compiled code."""
