"""Times FAISS's flat index, and optionally hnswlib, on one thread. Prints one JSON object.

Times are microseconds a query, and the best of a few repeats.
"""

import argparse
import json
import os
import timeit

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import faiss
import numpy as np


def load(base, query, metric):
    sets = [np.load(path).astype(np.float32, copy=False) for path in (base, query)]
    if metric == "cosine":
        for vectors in sets:
            faiss.normalize_L2(vectors)
    return sets


def microseconds(run, count, repeat):
    return min(timeit.repeat(run, number=1, repeat=repeat)) * 1e6 / count


def time_flat(base, queries, k, metric):
    index = faiss.IndexFlatL2(base.shape[1]) if metric == "l2" else faiss.IndexFlatIP(base.shape[1])
    index.add(base)
    singles = np.split(queries[:50], min(50, len(queries)))
    return {
        "faiss": faiss.__version__,
        "flat_us": microseconds(lambda: [index.search(q, k) for q in singles], len(singles), 3),
        "flat_batch_us": microseconds(lambda: index.search(queries, k), len(queries), 2),
    }, index.search(queries, k)[1]


def time_hnsw(base, queries, k, nearest, path):
    """Raises ef until recall reaches 0.999. Any vector as near as the k-th counts as found. Then inserts the queries."""
    import hnswlib

    def distances(rows):
        return np.linalg.norm(base[rows].astype(np.float64) - queries[:, None], axis=2)

    edge = distances(nearest).max(axis=1, keepdims=True) * (1 + 1e-6)
    index = hnswlib.Index("l2", base.shape[1])
    result = {}
    if os.path.exists(path):
        index.load_index(path)
    else:
        index.init_index(len(base), M=16, ef_construction=200)
        result["hnsw_build_s"] = timeit.timeit(lambda: index.add_items(base, num_threads=1), number=1)
        index.save_index(path)
    index.set_num_threads(1)
    for ef in 40, 80, 120, 160, 240, 320, 480, 640, 960, 1280:
        index.set_ef(ef)
        recall = (distances(index.knn_query(queries, k)[0]) <= edge).mean()
        if recall >= 0.999:
            break
    us = microseconds(lambda: index.knn_query(queries, k), len(queries), 2)
    index.resize_index(len(base) + len(queries))
    insert_us = microseconds(lambda: index.add_items(queries, len(base) + np.arange(len(queries))), len(queries), 1)
    return result | {"hnsw_ef": ef, "hnsw_recall": float(recall), "hnsw_us": us, "hnsw_insert_us": insert_us}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    parser.add_argument("query")
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--metric", choices=["l2", "cosine", "dot"], default="l2")
    parser.add_argument("--hnsw", metavar="FILE", help="also time hnswlib under l2, keeping its index in FILE")
    args = parser.parse_args()
    base, queries = load(args.base, args.query, args.metric)
    result, nearest = time_flat(base, queries, args.k, args.metric)
    if args.hnsw:
        result |= time_hnsw(base, queries, args.k, nearest, args.hnsw)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
