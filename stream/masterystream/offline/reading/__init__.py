"""Logs and catalogs as people have them, read into entries and a `Catalog`."""

from masterystream.offline.reading.catalogs.reader import read_catalog
from masterystream.offline.reading.log import Log, Source, read_log
from masterystream.offline.reading.options import ReadOptions
from masterystream.offline.reading.report import BadRow, Report

__all__ = ["BadRow", "Log", "ReadOptions", "Report", "Source", "read_catalog", "read_log"]
