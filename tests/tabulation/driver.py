"""Builds the toy table on a cluster of its own: `python -m tests.tabulation.driver PATH [COPY]`.

With COPY, the disk of PATH is filled midway; the build is then run again with room, and copied out.
"""

import contextlib
import shutil
import sys
from pathlib import Path

from distributed import Client

import ghostgrid as gg
from tests.tabulation.toys import OUTPUTS, SOBOL, Toy, local_cluster


def main(path, copy=None):
    ballast = Path(path).with_name("ballast")

    def progress(done, total):
        print(done, flush=True)
        if copy and done >= 64 and not ballast.exists():
            with contextlib.suppress(OSError):
                ballast.write_bytes(bytes(2**23))

    with local_cluster(1 if copy else 2) as cluster, Client(cluster) as client:
        try:
            gg.tabulate(Toy(pause=0.05), OUTPUTS, SOBOL, path, client, progress=progress)
        except gg.GhostgridError as error:
            print(error, gg.verify(path), sep="\n")
            ballast.unlink()
            gg.tabulate(Toy(), OUTPUTS, SOBOL, path, client)
            shutil.copytree(path, copy)


if __name__ == "__main__":
    main(*sys.argv[1:])
