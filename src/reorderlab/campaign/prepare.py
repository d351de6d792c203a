"""From a source to a shuffled graph that can be memory-mapped."""

import numpy as np

from reorderlab.campaign.inputs import GraphInput, GraphMetadata
from reorderlab.campaign.sources import LoadedSource, load_source
from reorderlab.graph.generators import generate
from reorderlab.graph.shuffle import shuffle_graph
from reorderlab.io.store import save_graph
from reorderlab.models.record import GraphSource
from reorderlab.models.serialization import to_json_value
from reorderlab.runtime.pool import using_threads


def store_graph(state: GraphInput) -> GraphMetadata:
    """Read or generate the graph, shuffle it, and write `state.stored_file`. Return its header."""
    with using_threads(state.config.prepare_threads):
        graph, stored_ids, source = _load_or_generate(state)
        graph = shuffle_graph(graph, state.config.seed)
    key, graph_hash = state.compute_key(source), graph.compute_content_hash()
    metadata = GraphMetadata(key, source, graph_hash, graph.vertices, graph.edges)
    save_graph(graph, state.stored_file, stored_ids, to_json_value(metadata))
    return metadata


def _load_or_generate(state: GraphInput) -> LoadedSource:
    if recipe := state.entry.recipe:
        graph = generate(**recipe)
        ids = np.arange(graph.vertices, dtype=np.int32)
        return LoadedSource(graph, ids, GraphSource(recipe=recipe))
    return load_source(state)
