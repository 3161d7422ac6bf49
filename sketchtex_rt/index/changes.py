"""What has changed in a folder since its index last saw it."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sketchtex_rt.files import sha256_of
from sketchtex_rt.image.decode import UnreadableImageError, image_size
from sketchtex_rt.index.catalogue import Entry
from sketchtex_rt.index.folder import FolderStamp, Listing
from sketchtex_rt.threads import stream_map

_UNMOUNTED = (
    "it is empty, as if its drive were not mounted, so its images stay in the index; "
    "to drop them, delete the folder"
)


def _parents(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def out_of_reach(
    listing: Listing, known: dict[str, Entry], folders: dict[str, FolderStamp]
) -> dict[str, str]:
    """The files and folders whose entries stay although they were not found, and why.

    A folder that someone empties is still the same folder. The one that shows when a drive is
    unmounted is another.
    """
    suspect = {
        name
        for name in listing.empty
        if name not in folders or folders[name].inode != listing.folders[name].inode
    }
    held = {parent for name in known for parent in _parents(name)} if suspect else set()
    return listing.unreadable | dict.fromkeys(sorted(suspect & held), _UNMOUNTED)


class Changes:
    """Sorts files into those that only need a new name or stamp, and those to be read."""

    def __init__(
        self, folder: Path, listing: Listing, known: dict[str, Entry], hidden: dict[str, str]
    ) -> None:
        self._folder, self._images, self._known = folder, listing.images, known
        self.unsettled = dict.fromkeys(
            name
            for name, stamp in listing.images.items()
            if name not in known or known[name].stamp != stamp
        )
        # Entries whose content may no longer be under their name.
        self._loose = {
            name: entry
            for name, entry in known.items()
            if name in self.unsettled
            or not (name in listing.images or any(n in hidden for n in (name, *_parents(name))))
        }
        sizes = {entry.stamp.size for entry in self._loose.values()}
        self.suspects = [name for name in self.unsettled if listing.images[name].size in sizes]
        self._others: dict[str, bytes] = {}

    def _identify(self, name: str) -> tuple[str, bytes, int]:
        try:
            path, entry = self._folder / name, self._known.get(name)
            sha256 = bytes.fromhex(sha256_of(path))
            lacks_side = entry and entry.sha256 == sha256 and not entry.side
            return name, sha256, max(image_size(path)) if lacks_side else 0
        except (OSError, UnreadableImageError):
            return name, b"", 0  # It is reported when it is read again, to be encoded.

    def touched(self) -> Iterator[dict[str, Entry]]:
        """Hashes each suspect, and yields its entry if only its stamp is new; or else nothing."""
        for name, sha256, side in stream_map(self._identify, self.suspects):
            if (entry := self._known.get(name)) and entry.sha256 == sha256:
                del self._loose[name], self.unsettled[name]
                yield {name: entry._replace(stamp=self._images[name], side=side or entry.side)}
            else:
                self._others[name] = sha256
                yield {}

    def moves(self) -> tuple[dict[str, Entry], list[int]]:
        """After `touched`: the entries that have new names, and the ids that are gone."""
        former = defaultdict(list)
        for name, entry in self._loose.items():
            former[entry.sha256].append(name)
        moved = {}
        for name, sha256 in self._others.items():
            if candidates := former[sha256]:
                # Among copies, the one with the same file name.
                file = name.rpartition("/")[2]
                old = next((c for c in candidates if c.rpartition("/")[2] == file), candidates[0])
                candidates.remove(old)
                moved[name] = self._loose.pop(old)._replace(stamp=self._images[name])
                del self.unsettled[name]
        return moved, [e.id for name, e in self._loose.items() if name not in self.unsettled]
