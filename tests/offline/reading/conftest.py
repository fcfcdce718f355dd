from itertools import count

import pytest


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, and give the path."""
    numbers = count(1)

    def save(content, name=None):
        path = tmp_path / (name or f"log{next(numbers)}.csv")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
