import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fairflag import InputError
from fairflag.datasets.downloads import PublicFile, fetch

CONTENT = b"age,flag\n30,1\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, CONTENT
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def source(server, tmp_path, monkeypatch):
    monkeypatch.delenv("FAIRFLAG_DATA", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    url = f"http://127.0.0.1:{server.server_port}/people.csv"
    return PublicFile("set/people.csv", url, (hashlib.sha256(CONTENT).hexdigest(),))


def files_in(folder):
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once(source, server, tmp_path):
    assert fetch(source) == fetch(source) == CONTENT
    assert server.requests == 1
    assert files_in(tmp_path) == ["fairflag/set/people.csv"]


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [(200, CONTENT.upper(), "checksum"), (200, CONTENT[:5], "cut short"), (404, CONTENT, "404")],
)
def test_a_failed_download_leaves_nothing_and_can_be_retried(
    source, server, tmp_path, status, body, message
):
    server.status, server.body = status, body
    with pytest.raises(InputError, match=message):
        fetch(source)
    assert files_in(tmp_path) == []
    server.status, server.body = 200, CONTENT
    assert fetch(source) == CONTENT


def test_a_changed_copy_is_refused_and_left_alone(source, tmp_path):
    fetch(source)
    copy = tmp_path / "fairflag/set/people.csv"
    copy.write_bytes(b"edited")
    with pytest.raises(InputError, match="Delete it"):
        fetch(source)
    assert copy.read_bytes() == b"edited"


def test_the_data_folder_is_read_and_never_filled(source, server, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRFLAG_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"holds no set/people\.csv\. Save http"):
        fetch(source)
    (tmp_path / "set").mkdir()
    (tmp_path / source.path).write_bytes(CONTENT)
    assert fetch(source) == CONTENT
    assert server.requests == 0


def test_a_file_without_a_fixed_address_is_not_downloaded(source, server):
    with pytest.raises(InputError, match="not downloaded automatically"):
        fetch(source._replace(downloadable=False))
    assert server.requests == 0


def test_an_unusable_cache_folder_is_named(source, tmp_path):
    (tmp_path / "fairflag").write_bytes(b"")
    with pytest.raises(InputError, match="XDG_CACHE_HOME"):
        fetch(source)
