"""The operations of the HTTP API, a module for each subject. `table` lists them all."""
