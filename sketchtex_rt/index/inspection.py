"""What an index holds, and whether it is sound. Neither loads its model, or changes it."""

from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from sketchtex_rt.files import sha256_of
from sketchtex_rt.index import directory, survey
from sketchtex_rt.index.behind import is_behind
from sketchtex_rt.index.catalogue import Catalogue
from sketchtex_rt.index.directory import Place
from sketchtex_rt.index.folder import Stamp
from sketchtex_rt.index.segments import fault_of
from sketchtex_rt.index.update import Skipped
from sketchtex_rt.progress import Report
from sketchtex_rt.threads import stream_map

# Counts that are zero in a sound catalogue, and what it means if they are not.
_INVARIANTS = {
    "items lie in no segment": """
        SELECT count(*) FROM items WHERE segment NOT IN (SELECT file FROM segments)""",
    "segments do not hold the items listed for them": """
        SELECT count(*) FROM segments WHERE items != (
            SELECT count(*) FROM items WHERE segment = file) + (
            SELECT count(*) FROM dead WHERE segment = file)""",
    "added items have no picture": """
        SELECT count(*) FROM items WHERE key IS NOT NULL AND id NOT IN (SELECT id FROM pictures)""",
}


@dataclass(frozen=True)
class Description:
    index: Path
    folder: Path | None
    format: int
    model: str
    scales: int
    images: int
    files: int
    added: int
    groups: int  # the hits that a search can give: a material, or a set of copies, counts once
    tags: dict[str, int]
    segments: int
    bytes: int
    complete: bool  # the last update ran to its end
    behind: bool  # as far as a quick look can tell
    skipped: list[Skipped]


def describe(place: Place) -> Description:
    """Of an index, or of a folder that has one."""
    index = directory.require_index(Path(place))
    size = 0
    for path in index.rglob("*"):
        with suppress(FileNotFoundError):  # An update may be running.
            size += path.stat().st_size if path.is_file() else 0
    with closing(Catalogue(index)) as catalogue:
        with catalogue.reading():
            settings, refused = catalogue.settings(), survey.refusals(catalogue)
            images, added, groups = catalogue.sql.execute(
                "SELECT count(*), count(key), count(DISTINCT coalesce(group_id, id)) FROM items"
            ).fetchone()
            tags, segments = catalogue.tags(), len(catalogue.segments())
        folder = directory.folder_of(index, settings)
        return Description(
            index.resolve(),
            folder,
            catalogue.format,
            settings.model,
            settings.scales,
            images,
            images - added,
            added,
            groups,
            tags,
            segments,
            size,
            settings.complete,
            folder is not None and is_behind(catalogue, folder),
            [Skipped(Path(folder or "", name), why.reason) for name, why in refused.items()],
        )


def verify(place: Place, files: bool = False, progress: Report | None = None) -> list[str]:
    """Reads the whole index against its checksums, and returns what is wrong with it.

    With `files`, it also finds images whose content has changed although their date has not.
    """
    index = directory.require_index(Path(place))
    with closing(Catalogue(index)) as catalogue:
        with catalogue.reading():
            if faults := catalogue.faults():
                return faults
            settings, records = catalogue.settings(), catalogue.segments()
            entries = catalogue.files() if files else {}
            faults = [
                f"{count:,} {meaning}"
                for meaning, query in _INVARIANTS.items()
                if (count := catalogue.value(query))
            ]
        if not directory.model_is_intact(index, settings):
            faults.append("its copy of the model has been altered")
        # Outside a transaction, so that writers go on; one of them may merge a segment away.
        checked = stream_map(lambda record: (record.file, fault_of(index, record)), records)
        unsound = dict(checked)
        with catalogue.reading():
            faults += filter(None, (unsound.get(record.file) for record in catalogue.segments()))
    folder = directory.folder_of(index, settings) or Path()

    def has_decayed(name: str) -> bool:
        path, entry = folder / name, entries[name]
        with suppress(FileNotFoundError):
            untouched = Stamp.of(path.stat())[:2] == entry.stamp[:2]
            return untouched and sha256_of(path) != entry.sha256.hex()
        return False

    for done, (name, decayed) in enumerate(
        zip(entries, stream_map(has_decayed, entries), strict=True), 1
    ):
        if decayed:
            faults.append(f"{folder / name} has changed, although its date has not")
        if progress:
            progress(done, len(entries))
    return faults
