"""The candidate in plain Python, formula for formula, as an oracle for small graphs."""

import math
from collections import Counter, defaultdict


def _sum_by_label(labels, weights):
    totals = Counter()
    for item, label in enumerate(labels):
        totals[label] += weights[item]
    return totals


def _move_vertices(rows, labels, gamma, max_sweeps, tolerance):
    degrees = [len(row) for row in rows]
    m, total, active = sum(degrees) / 2, _sum_by_label(labels, degrees), set(range(len(rows)))
    for _ in range(max_sweeps):
        total_gain = 0
        for u, k in enumerate(degrees):
            if u not in active:
                continue
            active.remove(u)
            d, w = labels[u], Counter(labels[v] for v in rows[u])
            gains = {
                c: (w[c] - w[d]) / m - gamma * k * (total[c] - total[d] + k) / (2 * m * m)
                for c in sorted(w.keys() - {d})
            }
            if gains and gains[best := max(gains, key=gains.get)] > 0:
                labels[u], total_gain = best, total_gain + gains[best]
                total[d] -= k
                total[best] += k
                active.update(rows[u])
        if total_gain <= tolerance:
            return


def _merge_communities(rows, labels, gamma, batch_size):
    dense = {label: node for node, label in enumerate(sorted(set(labels)))}
    node_ids, m = [dense[label] for label in labels], sum(map(len, rows)) / 2
    weight, adjacency = _sum_by_label(node_ids, [len(row) for row in rows]), defaultdict(list)
    for u, row in enumerate(rows):
        adjacency[node_ids[u]] += [node_ids[v] for v in row if node_ids[v] != node_ids[u]]
    group = list(range(len(dense)))
    for first in 2 * list(range(0, len(group), batch_size)):
        total, before = _sum_by_label(group, weight), list(group)
        for node in range(first, min(len(group), first + batch_size)):
            d, k, w = before[node], weight[node], Counter(before[v] for v in adjacency[node])
            s = w[d] - gamma * k * (total[d] - k) / m
            scores = {
                e: 2 * s if e == d else w[e] - gamma * k * total[e] / m + s for e in sorted(w)
            }
            if scores and scores[best := max(scores, key=scores.get)] > 0:
                group[node] = best
    numbers = {}
    return [numbers.setdefault(group[node], len(numbers)) for node in node_ids]


def _compute_gorder(rows, members, root, window_size):
    priorities = {member: (0, -member) for member in members if member != root}
    order, timestamp = [root], 0
    while priorities:
        changes = [(v, 1) for v in rows[order[-1]]]
        if len(order) > window_size:
            changes += [(v, -1) for v in rows[order[-1 - window_size]]]
        for v, change in changes:
            if v in priorities:
                timestamp += 1
                priorities[v] = priorities[v][0] + change, timestamp
        order.append(max(priorities, key=priorities.get))
        del priorities[order[-1]]
    return order


def _compute_bfs_order(rows, members, root):
    order, unvisited = [root], set(members) - {root}
    for u in order:
        order += [v for v in rows[u] if v in unvisited]
        unvisited -= set(rows[u])
    return order + sorted(unvisited)


def compute_reference_order(network, options):
    rows = [sorted(network[u]) for u in range(len(network))]
    n, labels = len(rows), list(range(len(rows)))
    if a := network.number_of_edges() / n:
        gamma = min(1.2, max(0.5, 0.5 + 0.25 * math.log10(a + 1)))
        q = math.sqrt(sum((len(row) - a) ** 2 for row in rows) / n) / a
        gamma = max(0.5, 2 * gamma / math.sqrt(q)) if q > 4 else gamma
        _move_vertices(rows, labels, gamma, options.max_sweeps, 0.01)
        if options.max_passes > 1:
            labels = _merge_communities(rows, labels, gamma, options.batch_size)
            if 1 < len(set(labels)) < 0.8 * n:
                _move_vertices(rows, labels, gamma, options.max_sweeps, 0.001)
    communities = defaultdict(list)
    for u in range(n):
        if rows[u]:
            communities[labels[u]].append(u)
    order = []
    for label in sorted(
        communities, key=lambda c: (-len(communities[c]) * options.sort_by_size, c)
    ):
        members = communities[label]
        root = max(members, key=lambda u: len(rows[u]))
        if len(members) <= 3:
            order += members
        elif options.use_gorder and len(members) <= options.max_gorder_size:
            order += _compute_gorder(rows, members, root, options.window_size)
        else:
            order += _compute_bfs_order(rows, members, root)
    return order + [u for u in range(n) if not rows[u]]
