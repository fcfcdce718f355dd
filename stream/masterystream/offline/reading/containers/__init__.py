"""From bytes to tables and records: text, JSON, Parquet, workbooks and frames."""
