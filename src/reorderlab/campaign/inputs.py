"""A graph's input files: its source, its stored form and its features, and their validity."""

import glob
from functools import cached_property
from pathlib import Path

import msgspec

from reorderlab.campaign.catalogue import DownloadSource, Entry
from reorderlab.campaign.json_files import read_json
from reorderlab.campaign.keys import compute_key, get_function_identity, hash_file, hash_modules
from reorderlab.errors import InputError
from reorderlab.io import store
from reorderlab.io.formats.registry import FORMATS
from reorderlab.models.config import Config
from reorderlab.models.record import GraphSource, MeasuredRecord
from reorderlab.models.serialization import Model
from reorderlab.selector.features import Features


class GraphMetadata(Model):
    """The header of a stored graph. `key` is that of the code and settings that made it."""

    key: str | None
    source: GraphSource
    graph_hash: str
    vertices: int
    edges: int


class GraphFeatures(Model):
    """The sampled features of the stored graph `graph_hash`, and the frozen rule's decision."""

    graph_hash: str
    features: Features
    decision: str
    reason: str


class GraphInput:
    """The files of one catalogue `entry`. Both engines share them."""

    def __init__(self, config: Config, entry: Entry) -> None:
        self.config, self.entry, self.name = config, entry, entry.name
        self._directory = Path(config.results, entry.campaign)
        self.hashes_directory = self._directory / "hashes"
        self.source_file = self._directory / "sources" / f"{entry.name}.json"
        self.stored_file = self._directory / "graphs" / f"{entry.name}.csr"
        self.usage_file = self.stored_file.with_suffix(".usage")
        self.features_file = self._directory / "features" / f"{entry.name}.json"

    def get_download_path(self, source: DownloadSource) -> Path:
        """Return the path that the file of `source` is downloaded to."""
        suffixes = "".join(Path(source.urls[0]).suffixes[-2:])
        return self._directory / "downloads" / f"{self.name}{suffixes}"

    @cached_property
    def mirror_files(self) -> list[Path]:
        """The files named `NAME.*` anywhere under `config.mirror`."""
        if self.config.mirror is None or self.entry.origin != "real":
            return []
        matches = Path(self.config.mirror).rglob(f"{glob.escape(self.name)}.*")
        return sorted(filter(Path.is_file, matches))

    def list_local_files(self) -> list[Path]:
        """Return the existing files that may contain this graph."""
        user_files = [Path(self.entry.path)] if self.entry.path else []
        downloads = list(map(self.get_download_path, self.entry.download_sources))
        return [path for path in user_files + self.mirror_files + downloads if path.is_file()]

    def has_local_source(self) -> bool:
        """Return True if the stored graph can be built without a download."""
        return bool(self.entry.recipe or self.list_local_files())

    def is_available_locally(self) -> bool:
        """Return True if there is a local source or a current stored graph."""
        return self.has_local_source() or self.read_metadata() is not None

    def compute_key(self, source: GraphSource) -> str | None:
        """Return the key of the code and settings that turn `source` into a stored graph."""
        if self.entry.recipe:
            code_hash = hash_modules("campaign.prepare")
        elif source.format in FORMATS:
            reader, _ = get_function_identity(FORMATS[source.format].read)
            roots = "campaign.prepare", "campaign.sources", reader
            code_hash = hash_modules(*roots, skip=("graph.generators",))
        else:
            return None
        entry = self.entry
        # With the path in the key, a missing file cannot pass for the deleted source of a record.
        settings = entry.vertices, entry.edges, entry.path, entry.read_options, self.config.seed
        return compute_key(code_hash, settings)

    def has_source_changed(self, source: GraphSource) -> bool:
        """Return True if the recipe or the local files differ from `source`, unless deleted."""
        if self.entry.recipe:
            return source.recipe not in (None, self.entry.recipe)
        files = self.list_local_files()
        candidates = [path for path in files if path.name == source.file] or files
        hashes = (hash_file(path, self.hashes_directory) for path in candidates)
        return bool(files) and all(sha256 != source.sha256 for sha256 in hashes)

    def _is_current(self, key: str | None, source: GraphSource | None) -> bool:
        if key is None or source is None:
            return False
        return key == self.compute_key(source) and not self.has_source_changed(source)

    def read_metadata(self) -> GraphMetadata | None:
        """Return the stored graph's header, or None if it is missing, damaged or out of date."""
        try:
            metadata = msgspec.convert(store.read_metadata(self.stored_file), GraphMetadata)
        except msgspec.ValidationError:
            return None
        return metadata if self._is_current(metadata.key, metadata.source) else None

    def has_valid_stored_graph(self) -> bool:
        """Return True if the stored graph is current and its arrays match their checksums."""
        try:
            return bool(self.read_metadata() and store.load_graph(self.stored_file))
        except InputError:
            return False

    def read_features(self) -> GraphFeatures | None:
        """Return the features of the current stored graph, or None if there are none."""
        metadata, features = self.read_metadata(), read_json(self.features_file, GraphFeatures)
        is_current = metadata and features and features.graph_hash == metadata.graph_hash
        return features if is_current else None

    def matches_record(self, record: MeasuredRecord) -> bool:
        """Return True if the current source and reader give the graph that `record` measured."""
        if metadata := self.read_metadata():
            return metadata.graph_hash == record.provenance.graph_hash
        return record.usage is not None and self._is_current(record.usage.key, record.usage.source)
