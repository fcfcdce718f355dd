"""What the reports of `evaluate`, `review` and `compare` share: tables, wording and the HTML page."""
