"""Times what a second core gives an import, beside what it gives two imports that share nothing.

    python cores.py ROUNDS 'bisectdb import {store} FILE' 'bench -store {store} -cores {cores} ...'

On a shared machine a second core is often worth less than the first, and the two separate imports
show by how much. It needs Linux, for taskset.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

ARRANGEMENTS = {"one": [["1"]], "two": [["0", "1"]], "separate": [["0"], ["1"]]}


def seconds(command, cpus, folder):
    """Returns the load's time as bench reports it, or else that of the whole command."""
    words = [word.format(store=f"{folder}/{cpus[0]}", cores=len(cpus)) for word in shlex.split(command)]
    start = time.perf_counter()
    out = subprocess.run(["taskset", "-c", ",".join(cpus), *words], check=True, capture_output=True).stdout
    return json.loads(out)["load_s"] if out else time.perf_counter() - start


def side_by_side(command, processes):
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        os.sync()
        return statistics.mean(pool.map(lambda cpus: seconds(command, cpus, folder), processes))


def main():
    rounds, commands = int(sys.argv[1]), sys.argv[2:]
    times = {command: {name: [] for name in ARRANGEMENTS} for command in commands}
    for i in range(rounds):
        for command in commands:
            for name in list(ARRANGEMENTS)[:: -1 if i % 2 else 1]:
                times[command][name].append(side_by_side(command, ARRANGEMENTS[name]))
            print(time.strftime("%X"), command, {n: round(t[-1], 1) for n, t in times[command].items()}, file=sys.stderr)
    print("| Command | One core | Two cores | Speed-up | Single pairs | Separate imports |\n|---|--:|--:|--:|--:|--:|")
    for command, t in times.items():
        one, two, separate = (statistics.median(t[name]) for name in ARRANGEMENTS)
        pairs = [a / b for a, b in zip(t["one"], t["two"])]
        spread = f"{min(pairs):.1f}× to {max(pairs):.1f}×"
        print(f"| {command} | {one:.1f} s | {two:.1f} s | {one / two:.1f}× | {spread} | {2 * one / separate:.1f}× |")


if __name__ == "__main__":
    main()
