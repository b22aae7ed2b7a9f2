"""A package index on loopback, with a stand-in for rg-local that has three small dependencies."""

import hashlib
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from uv import find_uv_bin

from rg_local.cli.main import main


def wheel(folder, name, version="1.0", tag="py3-none-any", metadata="", files=None):
    stem = f"{name}-{version}"
    files = {f"{name}.py": "def main(): pass\n" + "#" * 100_000, **(files or {})}
    files[f"{stem}.dist-info/METADATA"] = (
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}"
    )
    files[f"{stem}.dist-info/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    files[f"{stem}.dist-info/RECORD"] = "".join(f"{file},,\n" for file in files)
    with zipfile.ZipFile(path := folder / f"{stem}-{tag}.whl", "w") as archive:
        for file, content in files.items():
            archive.writestr(zipfile.ZipInfo(file), content)
    return path


class Index(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.downloads = folder, []
        # A function of a wheel's name and bytes, which gives what is sent in their place.
        self.spoil = lambda name, data: data
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name, folder = self.path.strip("/").rpartition("/")[2], self.server.folder
        start = int(re.sub(r"\D", "", self.headers["Range"] or "") or 0)
        ours = "httpx" in self.headers["User-Agent"]
        if name.endswith(".whl"):
            data = (folder / name).read_bytes()[start if ours else 0 :]
        else:
            sums = {p.name: hashlib.sha256(p.read_bytes()) for p in folder.glob(f"{name}-*")}
            links = (f'<a href="/{n}#sha256={s.hexdigest()}">{n}</a>' for n, s in sums.items())
            data = "".join(links).encode()
        self.send_response(206 if start and ours else 200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command == "GET":
            if ours:
                self.server.downloads.append((name, start))
            self.wfile.write(self.server.spoil(name, data) if ours else data)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def index(tmp_path, monkeypatch):
    (folder := tmp_path / "index").mkdir()
    for machine in ("x86_64", "aarch64"):
        for python in ("cp311", "cp312", "cp313"):
            wheel(folder, "kernel", tag=f"{python}-{python}-manylinux_2_17_{machine}")
    for name in ("armonly", "engine", "uv"):
        wheel(folder, name)
    needs = ["kernel", "armonly; platform_machine == 'aarch64'", "engine; extra == 'vllm'"]
    metadata = "Provides-Extra: vllm\nProvides-Extra: slurm\n"
    metadata += "".join(f"Requires-Dist: {need}\n" for need in needs)
    script = {
        "rg_local-1.0.dist-info/entry_points.txt": "[console_scripts]\nrg-local=rg_local:main"
    }
    monkeypatch.setattr(
        "rg_local.cluster.bundles.bundle.own_wheel",
        lambda scratch: wheel(scratch, "rg_local", metadata=metadata, files=script),
    )
    server = Index(folder)
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{server.server_port}/simple")
    monkeypatch.setenv("UV_NO_CACHE", "1")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def real_uv(index):
    wheel(index.folder, "uv", files={"uv-1.0.data/scripts/uv": Path(find_uv_bin()).read_bytes()})


@pytest.fixture
def bundle(tmp_path, monkeypatch, capsys, index):
    """Runs `rg-local bundle` into tmp_path/bundle, and gives its exit code and all its output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.jsonl").write_text('{"reasoning": "so"}\n')

    def run(*arguments):
        code = main(["bundle", *map(str, arguments or ("--input", "in.jsonl")), "--out", "bundle"])
        return code, "".join(capsys.readouterr())

    return run
