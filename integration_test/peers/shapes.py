"""Times bisectdb beside FAISS's flat index on synthetic data of many shapes, and prints a table."""

import argparse
import json
import os
import subprocess

from peers import load, time_flat  # first, since it limits numpy to one thread

import numpy as np

QUERIES = 500


def noise(rng, n, d):
    return rng.standard_normal((n + QUERIES, d), dtype=np.float32)


def falling(rng, n, d):
    """Variance falls as 1/i along random axes, much as in embeddings."""
    axes = np.linalg.qr(rng.standard_normal((d, d)))[0] / np.sqrt(np.arange(1, d + 1))[:, None]
    return noise(rng, n, d) @ axes.astype(np.float32)


def clusters(rng, n, d):
    """500 clusters of different widths, whose sizes follow Zipf's law."""
    shares = 1 / np.arange(1, 501)
    cluster = rng.choice(500, n + QUERIES, p=shares / shares.sum())
    return rng.standard_normal((500, d))[cluster] + noise(rng, n, d) * rng.uniform(0.1, 1, (500, 1))[cluster]


def unlike(rng, n, d):
    """Like falling, but the queries are noise."""
    vectors = falling(rng, n, d)
    vectors[n:] = noise(rng, 0, d) * vectors.std()
    return vectors


SHAPES = {shape.__name__: shape for shape in (noise, falling, clusters, unlike)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", help="the bench command, built")
    parser.add_argument("work", help="a folder to keep the sets and stores in")
    parser.add_argument("cases", nargs="+", metavar="SHAPE,RECORDS,DIMENSION,METRIC,K", help="shapes: " + ", ".join(SHAPES))
    args = parser.parse_args()
    os.makedirs(args.work, exist_ok=True)
    print("| Data | Size | Metric | k | `Search`, µs | FAISS flat | `SearchBatch`, µs | FAISS batched |\n|---|--:|---|--:|--:|--:|--:|--:|")
    for case in args.cases:
        shape, n, d, metric, k = case.split(",")
        n, d, k = int(n), int(d), int(k)
        name = os.path.join(args.work, f"{shape}-{n}-{d}")
        base, query = name + ".base.npy", name + ".query.npy"
        if not os.path.exists(query):
            vectors = SHAPES[shape](np.random.default_rng(1), n, d).astype(np.float32, copy=False)
            np.save(base, vectors[:n])
            np.save(query, vectors[n:])
        flags = f"-base={base}", f"-query={query}", f"-store={name}.{metric}", f"-metric={metric}", f"-k={k}"
        ours = json.loads(subprocess.check_output([args.bench, *flags]))
        flat = time_flat(*load(base, query, metric), k, metric)[0]
        search, batch = ours["search_us"], ours["batch_us"]
        print(f"| {shape} | {n:,} × {d:,} | {metric} | {k:,} | {search:,.0f} | {flat['flat_us'] / search:.1f}× |",
              f"{batch:,.0f} | {flat['flat_batch_us'] / batch:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
