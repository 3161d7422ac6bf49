"""Making an index, and starting one again without losing the items that have no file."""

import logging
import shutil
import uuid
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from sketchtex_rt.files import flush_to_disk
from sketchtex_rt.index import directory, salvage, survey
from sketchtex_rt.index.catalogue import Catalogue, SegmentRecord, Settings
from sketchtex_rt.index.database import CATALOGUE, NewerIndexError, make_database
from sketchtex_rt.index.encoding import Encoder
from sketchtex_rt.index.errors import DamagedIndexError, unwritable
from sketchtex_rt.index.segments import SEGMENTS, SegmentStore, fault_of
from sketchtex_rt.index.update import listing_to_index
from sketchtex_rt.index.writer import Writer
from sketchtex_rt.model.locate import DEFAULT_MODEL, shipped_names
from sketchtex_rt.model.manifest import MANIFEST, Manifest, fingerprint, model_files
from sketchtex_rt.model.model import Model
from sketchtex_rt.progress import Report
from sketchtex_rt.threads import stream_map

_ADDED_AT_ONCE = 256

_log = logging.getLogger("sketchtex")


def start_afresh(
    index: Path,
    folder: Path | None,
    name: str | None,
    scales: int | None,
    device: str,
    report: Report | None,
) -> None:
    """Leaves an index that holds no files. The caller holds its update lock."""
    had_index = (index / CATALOGUE).exists()
    former = _sound_settings(index) if had_index else None
    if (folder := folder or (directory.folder_of(index, former) if former else None)) and had_index:
        listing_to_index(folder, is_indexed=True)
    former_name, former_source = _former_model(index, former)
    directory.take_bundle(name or former_source)
    model = Model(name or former_source, device)
    model.trunk.runnable_graph()  # A failed download must not cost the old index.
    scales = scales or (former.scales if former else salvage.scales(index) if had_index else 1)
    settings = Settings("", "", name or former_name, fingerprint(model.folder), scales)
    if folder:
        settings = directory.placed(settings, index, folder)
    try:
        (index / SEGMENTS).mkdir(exist_ok=True)
        same_model = former and former.model_fingerprint == settings.model_fingerprint
        if former and same_model and directory.model_is_intact(index, former):
            copy = former.model_folder
        else:
            copy = _copy_model(model, index)
        settings = replace(settings, model_folder=copy, complete=folder is None)
        if former:
            with closing(Catalogue(index)) as catalogue, catalogue.writing():
                _empty(catalogue, former, settings, Encoder(model, scales), report)
        else:
            kept = salvage.set_aside(index)
            make_database(index, settings.to_json())
            flush_to_disk(index)
            if kept:
                with closing(Writer(index, settings, model)) as writer:
                    salvage.recover(kept, writer)
        for old in {*index.glob("model"), *index.glob("model-????????")} - {index / copy}:
            shutil.rmtree(old)
    except OSError as error:
        raise unwritable(index, error.strerror) from error


def _sound_settings(index: Path) -> Settings | None:
    try:
        with closing(Catalogue(index)) as catalogue, catalogue.reading():
            return None if catalogue.faults() else catalogue.settings()
    except (DamagedIndexError, NewerIndexError):
        return None


def _former_model(index: Path, former: Settings | None) -> tuple[str, str]:
    """Its name, and where to load it from."""
    if former:
        name, copy = former.model, index / former.model_folder
    elif (index / CATALOGUE).exists() and (
        found := max(index.glob(f"model*/{MANIFEST}"), default=None)
    ):
        name, copy = Manifest.read(found.parent).name, found.parent
    else:
        return DEFAULT_MODEL, DEFAULT_MODEL
    available = name in shipped_names() or Path(name, MANIFEST).exists()
    return name, name if available else str(copy)


def _copy_model(model: Model, index: Path) -> str:
    """Beside any other copy, which the old catalogue needs until the new one is committed."""
    copy = index / "model"
    if (index / CATALOGUE).exists():
        copy = index / f"model-{uuid.uuid4().hex[:8]}"
    graphs = {path.name: path.read_bytes() for path in model_files(model.folder)}
    shutil.rmtree(copy, ignore_errors=True)
    copy.mkdir()
    for file, content in graphs.items():
        (copy / file).write_bytes(content)
        flush_to_disk(copy / file)
    flush_to_disk(copy)
    flush_to_disk(index)
    return copy.name


def _empty(
    catalogue: Catalogue,
    former: Settings,
    settings: Settings,
    encoder: Encoder,
    report: Report | None,
) -> None:
    """One transaction. Added items keep their codes if those still serve."""
    store, old = SegmentStore(catalogue.index, encoder.model.layout), catalogue.segments()
    added = catalogue.ids("key IS NOT NULL")
    keep = (
        bool(added)
        and settings.encodes_like(former)
        and not any(fault_of(catalogue.index, record) for record in old)
    )
    # Before any row changes, since a large transaction shuts readers out.
    new = [] if keep else list(_encode_again(catalogue, store, encoder, added, report))
    for item_id in catalogue.ids("key IS NULL"):
        catalogue.remove_item(item_id)
    if not keep:
        catalogue.replace_segments([record.file for record in old], None)
    for record, ids in new:
        catalogue.put_segment(record)
        catalogue.move_items(ids, record.file)
    survey.set_folders(catalogue, {})
    survey.set_refusals(catalogue, {})
    catalogue.set_settings(settings)


def _encode_again(
    catalogue: Catalogue,
    store: SegmentStore,
    encoder: Encoder,
    ids: list[int],
    report: Report | None,
) -> Iterator[tuple[SegmentRecord, list[int]]]:
    if ids:
        _log.warning("Encoding %s added items again, from their stored pictures.", f"{len(ids):,}")
    pictures = (catalogue.picture(item_id) or b"" for item_id in ids)
    rows = stream_map(lambda picture: encoder.encode(encoder.decode(picture)[0]), pictures)
    for first in range(0, len(ids), _ADDED_AT_ONCE):
        some = ids[first : first + _ADDED_AT_ONCE]
        writer = partial(encoder.write, ids=some, images=list(islice(rows, len(some))))
        yield store.write(store.new_name(), len(some), writer), some
        if report:
            report(first + len(some), len(ids))
