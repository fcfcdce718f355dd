import socket

import pytest

from masterystream.core.errors import MasteryError
from masterystream.service.settings import Settings
from masterystream.service.web import server


def test_flags_win_over_variables_and_unset_flags_do_not(monkeypatch):
    monkeypatch.setenv("MASTERYSTREAM_APP_ID", "school")
    monkeypatch.setenv("MASTERYSTREAM_OUTPUTS", "beliefs, mastery")
    monkeypatch.setenv("MASTERYSTREAM_PARTITIONS", "4")
    monkeypatch.setenv("MASTERYSTREAM_HTTP_PORT", "")
    settings = Settings.load(app_id=None, partitions=6)
    assert (settings.partitions, settings.http_port, settings.topics.answers) == (6, None, "school.answers")
    assert settings.topics.outputs == {"beliefs": "school.beliefs", "mastery": "school.mastery"}


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ({"redis": "redis://:hunter2/x@host:1"}, "MASTERYSTREAM_REDIS"),
        ({"redis": "redis://user:hunter2#x@host:1"}, "MASTERYSTREAM_REDIS"),
        ({"redis": "redis://hunter2:123?x@host:1"}, "MASTERYSTREAM_REDIS"),
        ({"redis": "redis://:hunter2[@host:1"}, "MASTERYSTREAM_REDIS"),
        ({"redis": ":hunter2@host:1"}, "MASTERYSTREAM_REDIS"),
        ({"redis": "redis+sentinel://:hunter2@a:1,b:2"}, "/name"),
        ({"redis": "redis+sentinel://:hunter2@a:1,:2/name"}, "/name"),
        ({"redis": "redis+sentinel://u:hunter2/x@a:1,b:2/name"}, "MASTERYSTREAM_REDIS"),
        ({"kafka": "user:hunter2@host:1"}, "MASTERYSTREAM_KAFKA"),
        ({"kafka_password": "hunter2"}, "SECURITY_PROTOCOL"),
        ({"kafka_token_command": "echo hunter2"}, "OAUTHBEARER"),
        ({"kafka_token_command": "echo 'hunter2"}, "TOKEN_COMMAND"),
        ({"kafka_compression": "brotli"}, "'gzip'"),
        ({"app_id": "a b", "http_token": "hunter2"}, "MASTERYSTREAM_APP_ID"),
        ({"outputs": "belief"}, "'beliefs'"),
        ({"answers_topic": "masterystream.beliefs"}, "cannot be the answers topic"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_quoted(flags, named):
    with pytest.raises(MasteryError) as refusal:
        Settings.load(**flags)
    assert named in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "worker.invalid"])
def test_an_address_beyond_loopback_is_refused_without_a_token(host):
    with pytest.raises(MasteryError, match="MASTERYSTREAM_HTTP_TOKEN"):
        server.listen(Settings(http_host=host))


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        monkeypatch.setattr(server, "USUAL_PORT", port)
        with server.listen(Settings()) as listener:
            assert listener.getsockname()[0] == "127.0.0.1"
            assert listener.getsockname()[1] != port
        with pytest.raises(MasteryError, match="--http-port"):
            server.listen(Settings(http_port=port))
    with server.listen(Settings()) as listener:
        assert listener.getsockname()[1] == port
