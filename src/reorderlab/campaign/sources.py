"""Loading a graph from the user's file, a mirror or its publisher, checked and pinned by hash."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reorderlab.campaign.catalogue import DownloadSource, Entry
from reorderlab.campaign.inputs import GraphInput
from reorderlab.campaign.keys import hash_file
from reorderlab.errors import InputError
from reorderlab.files import write_atomically
from reorderlab.graph.csr import Graph
from reorderlab.io.download import DownloadError, download_url
from reorderlab.io.formats.files import read_graph
from reorderlab.io.formats.registry import FORMATS
from reorderlab.io.options import ReadOptions
from reorderlab.models.record import GraphSource
from reorderlab.progress import create_progress_reporter

log = logging.getLogger(__name__)


class LoadedSource(NamedTuple):
    """A graph in its source's order, with the id that a `.lo` file gives each vertex."""

    graph: Graph
    stored_ids: np.ndarray
    source: GraphSource


def download_source(state: GraphInput) -> GraphSource:
    """Download from the first URL that responds, and return the file's name and hash."""
    attempts = (partial(_download_once, state, source) for source in _list_download_sources(state))
    path = _call_until_success(attempts)
    return GraphSource(path.name, hash_file(path, state.hashes_directory))


def load_source(state: GraphInput) -> LoadedSource:
    """Read the user's file, or else the first mirror file or download that passes validation."""
    options = ReadOptions(**state.entry.read_options)
    if state.entry.path:
        return _read_file(Path(state.entry.path), options, follow_arcs=True)
    attempts = [
        partial(_read_validated, state, path, variant)
        for path in state.mirror_files
        for variant in _list_mirror_options(path, options, state.entry)
    ]
    attempts += [partial(_read_download, state, source) for source in _list_download_sources(state)]
    return _call_until_success(attempts)


def _list_mirror_options(path: Path, options: ReadOptions, entry: Entry) -> list[ReadOptions]:
    """Return the options to try on the mirror file `path`, starting with `options`."""
    # A copy may have ids that cannot be kept, such as names, or be the publisher's archive.
    variants = [options, replace(options, ids="compact")]
    if ".tar" in path.suffixes:
        variants += [ReadOptions(**source.read_options) for source in entry.download_sources]
    return list(dict.fromkeys(variants))


def _call_until_success[T](attempts: Iterable[Callable[[], T]]) -> T:
    """Return the result of the first of `attempts` that succeeds, or raise all their errors."""
    errors: list[InputError | DownloadError] = []
    for attempt in attempts:
        try:
            return attempt()
        except (InputError, DownloadError) as error:
            errors.append(error.with_traceback(None))
    is_unreachable = all(isinstance(error, DownloadError) for error in errors)
    causes = "; ".join(dict.fromkeys(map(str, errors))) or "its source file no longer exists"
    raise (DownloadError if is_unreachable else InputError)(causes)


def _get_rejected_path(path: Path) -> Path:
    return path.with_name(f"rejected-{path.name}")


def _list_download_sources(state: GraphInput) -> list[DownloadSource]:
    """Return the usable sources: downloaded ones first, and previously rejected ones last."""
    pairs = [(state.get_download_path(source), source) for source in state.entry.download_sources]
    pairs.sort(key=lambda pair: (not pair[0].exists(), _get_rejected_path(pair[0]).exists()))
    return [source for path, source in pairs if path.exists() or not state.config.offline]


def _download_once(state: GraphInput, source: DownloadSource) -> Path:
    """Return the local path of `source`, after downloading it if it does not exist."""
    path, report = state.get_download_path(source), create_progress_reporter(state.name)

    def report_bytes(received: int, total: int | None) -> None:
        suffix = f" of {total / 1e6:.0f}" if total else ""
        report(f"{received / 1e6:.0f}{suffix} MB")

    def download_from(url: str) -> None:
        log.info("downloading %s", url)
        download_url(url, path, progress=report_bytes)

    if not path.exists():
        _call_until_success(partial(download_from, url) for url in source.urls)
    return path


def _read_download(state: GraphInput, source: DownloadSource) -> LoadedSource:
    path = _download_once(state, source)
    try:
        return _read_validated(state, path, ReadOptions(**source.read_options))
    except InputError:
        # Renamed, so that the next run downloads it again.
        path.replace(_get_rejected_path(path))
        raise


def _read_validated(state: GraphInput, path: Path, options: ReadOptions) -> LoadedSource:
    """Read `path` and check its counts. The first valid file of a name pins that name's graph."""
    loaded = _fit_vertex_count(_read_file(path, options), state.entry, path)
    hashes = [str(loaded.source.sha256), loaded.graph.compute_content_hash()]
    pin = state.hashes_directory / f"{path.name}.sha256"
    pinned = [word for word in pin.read_text().split() if len(word) == 64] if pin.exists() else []
    if pinned and not set(pinned) & set(hashes):
        raise InputError(
            f"{path}: its SHA-256 is {hashes[0]}, not {pinned[0]}, and its graph differs too;"
            f" delete {pin} to accept it"
        )
    write_atomically(pin, "\n".join(hashes) + "\n")
    return loaded


def _read_file(path: Path, options: ReadOptions, follow_arcs: bool = False) -> LoadedSource:
    """Read `path`. The graph is symmetrized, as in the study, unless `follow_arcs`."""
    sha256 = hash_file(path)
    try:
        result = read_graph(path, options, follow_arcs=follow_arcs)
    except InputError as error:
        # Exhausted memory, disk or quota does not make the file invalid.
        if isinstance(error.__cause__, MemoryError):
            raise MemoryError(error) from None
        if getattr(error.__cause__, "errno", None):
            raise OSError(error) from None
        raise
    # A campaign starts from the file's own order, whatever order that file was made from.
    graph = replace(result.graph, original_ids=None)
    source = GraphSource(path.name, sha256, result.format)
    return LoadedSource(graph, result.stored_ids[result.graph.get_original_ids()], source)


def _fit_vertex_count(loaded: LoadedSource, entry: Entry, path: Path) -> LoadedSource:
    """Add or drop isolated vertices until there are `entry.vertices`. Copies differ in those.

    Extra ones are dropped from the end, as in the study, and then from the start. But a table
    names its last vertex, if only in a self-loop, so there an unused vertex 0 is dropped first.
    """
    graph, ids, source = loaded
    if entry.edges not in (None, graph.edges):
        raise InputError(f"{path}: has {graph.edges:,} edges, but {entry.name} has {entry.edges:,}")
    extra = graph.vertices - (entry.vertices or graph.vertices)
    if extra < 0 and entry.edges is not None:
        offsets = np.pad(graph.offsets, (0, -extra), "edge")
        ids = np.pad(ids, (0, -extra), constant_values=-1)
        return LoadedSource(replace(graph, offsets=offsets), ids, source)
    isolated = np.flatnonzero(graph.degrees() == 0)
    if not 0 <= extra <= len(isolated):
        raise InputError(
            f"{path}: has {graph.vertices:,} vertices, but {entry.name} has {entry.vertices:,}"
        )
    first_id = int(FORMATS[str(source.format)].tabular and 0 in isolated[:extra])
    trailing = min(extra - first_id, graph.vertices - int(graph.offsets.searchsorted(graph.arcs)))
    dropped = np.r_[isolated[: extra - trailing], isolated[len(isolated) - trailing :]]
    neighbors = graph.neighbors
    if extra > trailing:
        old_ids = np.arange(graph.vertices)
        neighbors = (old_ids - dropped.searchsorted(old_ids)).astype(np.int32)[neighbors]
    graph = replace(graph, offsets=np.delete(graph.offsets, dropped), neighbors=neighbors)
    return LoadedSource(graph, np.delete(ids, dropped), source)
