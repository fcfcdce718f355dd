"""What the comparison with peers leaves untimed: each model, format and command, and odd shapes of load."""
