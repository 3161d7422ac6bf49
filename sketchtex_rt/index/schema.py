"""The catalogue's tables, and how those of an older format become them."""

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"SKTX")

_ITEMS = """
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB UNIQUE, key TEXT UNIQUE,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, changed_ns INTEGER NOT NULL DEFAULT 0,
    sha256 BLOB NOT NULL, segment TEXT NOT NULL, side INTEGER NOT NULL DEFAULT 0,
    family INTEGER, group_id INTEGER);
CREATE INDEX items_by_content ON items (sha256);
CREATE INDEX items_by_segment ON items (segment);
CREATE INDEX items_by_family ON items (family) WHERE family IS NOT NULL;
CREATE INDEX items_by_group ON items (group_id) WHERE group_id IS NOT NULL;
"""
_SINCE_FORMAT_2 = """
CREATE TABLE tags (tag TEXT NOT NULL, id INTEGER NOT NULL, PRIMARY KEY (tag, id)) WITHOUT ROWID;
CREATE TABLE pictures (id INTEGER PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE skipped (
    name BLOB PRIMARY KEY, reason TEXT NOT NULL, size INTEGER, modified_ns INTEGER,
    changed_ns INTEGER);
CREATE TABLE folders (name BLOB PRIMARY KEY, inode INTEGER NOT NULL, modified_ns INTEGER NOT NULL);
CREATE INDEX tags_by_item ON tags (id);
"""

# With auto_vacuum, the pages of removed pictures go back to the disk.
NEW = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE state (settings TEXT NOT NULL, version TEXT NOT NULL);
CREATE TABLE segments (
    file TEXT PRIMARY KEY, items INTEGER NOT NULL,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, sha256 TEXT NOT NULL);
CREATE TABLE dead (segment TEXT NOT NULL, id INTEGER NOT NULL, PRIMARY KEY (segment, id));
{_ITEMS}
{_SINCE_FORMAT_2}
"""

# The sequence is carried over so that the id of a removed item is never given out again.
FROM_FORMAT_1 = f"""
DROP INDEX items_by_content;
ALTER TABLE items RENAME TO former_items;
{_ITEMS}
UPDATE sqlite_sequence SET name = 'items' WHERE name = 'former_items';
INSERT INTO items (id, name, size, modified_ns, sha256, segment) SELECT * FROM former_items;
DROP TABLE former_items;
{_SINCE_FORMAT_2}
PRAGMA user_version = {FORMAT_VERSION};
"""

# A reader changes nothing on disk: it sees format 1 through tables of its own connection.
VIEW_OF_FORMAT_1 = f"""
PRAGMA temp_store = MEMORY;
CREATE TEMP VIEW items AS SELECT
    id, name, NULL AS key, size, modified_ns, 0 AS changed_ns, sha256, segment, 0 AS side,
    NULL AS family, NULL AS group_id FROM main.items;
{_SINCE_FORMAT_2.replace("CREATE TABLE", "CREATE TEMP TABLE")}
"""
END_OF_VIEW = "PRAGMA temp_store = DEFAULT"  # Changing it deletes all temporary tables.

# The text whose checksum ends the catalogue's version.
SEALED = """
SELECT settings
    || (SELECT coalesce(group_concat(file || ' ' || items || ' ' || size || ' ' || sha256), '')
        FROM (SELECT * FROM segments ORDER BY rowid))
    || (SELECT ' ' || count(*) || ' ' || coalesce(sum(id), 0) FROM dead)
FROM state"""
