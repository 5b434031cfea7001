"""Build, interrupt, resume, damage and repair a table on an S3 server that runs on the loopback.

    python -m scripts.clusters.s3

Needs ghostgrid[s3], and `moto_server` on the PATH (pip install "moto[server]"). The keys are dummies.
"""

import os
import socket
import subprocess
import time

import s3fs

import ghostgrid as gg
from scripts.clusters.trial import request, require_same_as_local

SETS = 8192
URL = "s3://tables/trial.zarr"


class InterruptedBuildError(Exception):
    pass


def interrupt(done: int, total: int) -> None:
    if done >= total // 4:
        raise InterruptedBuildError


def trial(options: dict) -> None:
    files = s3fs.S3FileSystem(**options)
    files.mkdir("tables")
    try:
        gg.tabulate(*request(SETS), URL, workers=2, progress=interrupt, storage_options=options)
    except InterruptedBuildError:
        print(gg.verify(URL, options))
    gg.tabulate(*request(SETS), URL, workers=2, storage_options=options)
    files.pipe_file(f"{URL}/r/c.1.0", files.cat_file(f"{URL}/r/c.2.0"))
    files.rm_file(f"{URL}/s870/c.3.0")
    print(verdict := gg.verify(URL, options))
    if len(verdict.problems) != 2:
        raise SystemExit("FAILED: verify should name two files.")
    gg.tabulate(*request(SETS), URL, storage_options=options)
    print(gg.open(URL, options))
    require_same_as_local(URL, SETS, options)


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    command = ["moto_server", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not listening(port):
                if server.poll() is not None:
                    raise SystemExit("moto_server did not start.")
                time.sleep(0.2)
            trial({"key": "dummy", "secret": "dummy", "endpoint_url": f"http://127.0.0.1:{port}"})
        finally:
            server.terminate()


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    main()
