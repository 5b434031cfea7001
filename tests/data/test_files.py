import hashlib
import http.server
import threading

import pytest

import ghostgrid as gg
from ghostgrid.data import is_available
from ghostgrid.data.surveys import files

CONTENT = b"1 2 3\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("GHOSTGRID_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(files, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_response(404 if self.path == "/missing" else 200)
            self.end_headers()
            self.wfile.write(CONTENT if self.path == "/good" else b"<html>Please log in</html>")

        def log_message(self, *args):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.file = lambda name: files.DataFile(
            "lf/a.dat", f"http://127.0.0.1:{server.server_port}/{name}", SHA256
        )
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_a_file_is_downloaded_once(server):
    file = server.file("good")
    assert file.find() is None
    assert not server.requests
    assert file.fetch().read_bytes() == CONTENT
    assert file.fetch() == file.find()
    assert server.requests == ["/good"]


def test_a_damaged_cache_is_downloaded_again(server):
    file = server.file("good")
    file.fetch().write_bytes(b"1 2")
    assert file.find() is None
    assert file.fetch().read_bytes() == CONTENT


@pytest.mark.parametrize(("name", "cause"), [("missing", "404"), ("other", "SHA256")])
def test_a_failed_download_says_why_and_keeps_nothing(server, cache, name, cause):
    with pytest.raises(gg.GhostgridError, match=f"(?s){cause}.*GHOSTGRID_DATA"):
        server.file(name).fetch()
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_the_users_folder_is_checked_and_never_changed(server, tmp_path, monkeypatch):
    monkeypatch.setenv("GHOSTGRID_DATA", str(tmp_path))
    file, path = server.file("good"), tmp_path / "lf/a.dat"
    with pytest.raises(gg.GhostgridError, match="has no lf/a.dat"):
        file.fetch()
    path.parent.mkdir()
    path.write_bytes(CONTENT)
    assert file.fetch() == path
    path.write_bytes(b"1 2 4\n")
    with pytest.raises(gg.GhostgridError, match="not the published file"):
        file.fetch()
    assert path.read_bytes() == b"1 2 4\n"
    assert not server.requests


def test_only_shipped_figures_are_available_on_a_new_machine():
    assert is_available("stach-870")
    assert is_available("gama-r-fit")
    assert not is_available("gama-r")
