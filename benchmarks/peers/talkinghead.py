"""TalkingHead in headless Chromium, installed from npm and served on loopback."""

import base64
import io
import json
import queue
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import click
import psutil
from PIL import Image

_PACKAGES = ("@met4citizen/talkinghead@1.7.0", "three@0.180.0")
_FLAGS = (
    "--headless", "--no-sandbox", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server", "--use-gl=angle", "--use-angle=gl-egl", "--ignore-gpu-blocklist",
    "--enable-gpu",
)  # fmt: skip


class Run(NamedTuple):
    cpu_ms: float
    memory_mb: float
    first_frame_s: float
    picture: Image.Image
    renderer: str


def install(folder: Path) -> None:
    if not shutil.which("npm") or not shutil.which("chromium"):
        raise click.ClickException("The peer needs npm and chromium on the PATH. Install them.")
    command = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, *_PACKAGES]
    subprocess.run(command, check=True)
    shutil.copy(Path(__file__).with_suffix(".html"), folder / "index.html")


def run(folder: Path, model: Path, job: dict, environment: dict[str, str]) -> Run:
    shutil.copyfile(model, folder / "model.glb")
    (folder / "job").write_text(json.dumps(job))
    with _serving(folder) as (url, told), tempfile.TemporaryDirectory(dir=folder) as profile:

        def wait_for(expected: str) -> str:
            name, body = told.get(timeout=120)
            if name != expected:
                raise click.ClickException(f"TalkingHead failed: {body}")
            return body

        window = "--window-size={},{}".format(job["size"][0], job["size"][1] + 200)
        started = time.perf_counter()
        browser = psutil.Popen(
            ["chromium", *_FLAGS, window, f"--user-data-dir={profile}", url],
            env=environment,
            stderr=subprocess.DEVNULL,
        )
        try:
            picture = Image.open(io.BytesIO(base64.b64decode(wait_for("first").partition(",")[2])))
            first = time.perf_counter() - started
            wait_for("start")
            before = _cpu_s(browser)
            renderer = wait_for("end")
            cpu_ms = 1000 * (_cpu_s(browser) - before) / job["frames"]
            memory = sum(process.memory_full_info().pss for process in _family(browser))
        finally:
            family = _family(browser)
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            psutil.wait_procs(family, timeout=3)
    return Run(cpu_ms, memory / 1e6, first, picture, renderer)


def _family(browser: psutil.Process) -> list[psutil.Process]:
    processes = [browser, *browser.children(recursive=True)]
    return [process for process in processes if process.status() != psutil.STATUS_ZOMBIE]


def _cpu_s(browser: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in _family(browser))


@contextmanager
def _serving(folder: Path):
    told = queue.Queue()

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            told.put((self.path.removeprefix("/tell/"), body))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", told
        finally:
            server.shutdown()
