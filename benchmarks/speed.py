"""Times Tastebridge, beside its peers where they do the same job. docs/speed.md has the results.

    python benchmarks/speed.py [SECTION...]

Needs Linux. A section or a peer that lacks something is skipped with a note. Data is generated, except that `mf`, `bpr`
and `user-cf` use MovieLens 1M or BeerAdvocate if they are in the folder that TASTEBRIDGE_DATA names.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import cluster, default, features, interfaces, live, peers, processes, serving
from timing.bench import Bench, print_table

from tastebridge.core.base.context import all_cores

SECTIONS = {
    "default": default.default,
    "mf": peers.mf,
    "bpr": peers.bpr,
    "top-n": peers.top_n,
    "user-cf": peers.user_cf,
    "ga": peers.ga,
    "joint": peers.joint,
    "loading": features.loading,
    "reading": features.reading,
    "methods": features.methods,
    "commands": processes.commands,
    "start-up": processes.start_up,
    "compiling": processes.compiling,
    "http": serving.http,
    "interfaces": interfaces.interfaces,
    "live": live.live,
    "search": serving.search,
    "scale": processes.scale,
    "cluster": cluster.cluster,
    "sample": cluster.sample,
}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="tiny data and no peers, to see that it all runs")
    parser.add_argument("--threads", type=int, default=all_cores())
    parser.add_argument("--lenskit", default=sys.executable, metavar="PYTHON", help="an interpreter that has LensKit")
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1], help="of the paper's size, for `scale`")
    parser.add_argument("--only", nargs="+", default=[], metavar="TEXT", help="just the rows that begin with such text")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the generated files here, for the next run")
    options = vars(parser.parse_args(arguments))
    sections, keep = options.pop("sections") or list(SECTIONS), options.pop("keep")
    for name in set(sections) - set(SECTIONS):
        parser.error(f"there is no section '{name}'")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), (keep or Path(scratch)).resolve(), **options)
        for name in sections:
            print(f"\n## {name}\n", flush=True)
            print_table(SECTIONS[name](bench))


if __name__ == "__main__":
    main()
