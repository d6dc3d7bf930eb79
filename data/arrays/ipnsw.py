"""Maximum inner product search by a best-first walk over a similarity graph."""

import heapq

import numpy as np


def ipnsw(items, links, queries, beam):
    found = np.zeros((len(queries), beam), dtype=np.int64)
    for q in range(len(queries)):
        seen = np.zeros(len(items), dtype=np.bool_)
        seen[0] = True
        score = np.sum(items[0] * queries[q])
        candidates = [(-score, 0)]
        best = [(score, 0)]
        while len(candidates) > 0:
            negated, node = heapq.heappop(candidates)
            if len(best) == beam and -negated < best[0][0]:
                break
            for other in links[node]:
                if seen[other]:
                    continue
                seen[other] = True
                score = np.sum(items[other] * queries[q])
                if len(best) < beam or score > best[0][0]:
                    heapq.heappush(candidates, (-score, other))
                    heapq.heappush(best, (score, other))
                    if len(best) > beam:
                        heapq.heappop(best)
        for place in range(len(best) - 1, -1, -1):
            found[q, place] = heapq.heappop(best)[1]
    return found


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    items = rng.normal(size=(int(3000 * scale), 64))
    links = np.ascontiguousarray(np.argsort(-(items @ items.T), axis=1)[:, 1:17])
    return items, links, rng.normal(size=(int(200 * scale), 64)), 16
