#include "index/catalogue.h"

#include <algorithm>

#include "index/digest.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

constexpr std::int64_t kApplicationId = 0x534B5458;  // "SKTX"

}  // namespace

Catalogue::Catalogue(const std::filesystem::path& index)
    : place_(index.string()), sql_((index / kFile).string(), "Cannot read the index in " + place_) {
  if (sql_.row("PRAGMA application_id").integer(0) != kApplicationId)
    damaged(std::string(kFile) + " is not a catalogue");
}

void Catalogue::damaged(const std::string& reason) const {
  throw Error("The index in " + place_ + " is damaged (" + reason +
              "); build it again with `sketchtex index --rebuild`.");
}

void Catalogue::replaced() const {
  throw Error("The index in " + place_ + " was rebuilt or moved; open it again.");
}

Database::Reading Catalogue::reading() const {
  // Checked first: SQLite would take the journal of a new file for that of this one.
  if (sql_.file_has_moved()) replaced();
  return Database::Reading(sql_);
}

// A writer may migrate it at any time. Format 1 has no keys, tags or groups.
std::int64_t Catalogue::format() const {
  const std::int64_t stored = sql_.row("PRAGMA user_version").integer(0);
  if (stored < 1 || stored > kFormatVersion) {
    throw Error("The index in " + place_ + " has format " + std::to_string(stored) +
                ", and this release reads 1 to " + std::to_string(kFormatVersion) +
                "; upgrade sketchtex.");
  }
  return stored;
}

std::string Catalogue::version() const { return sql_.row("SELECT version FROM state").text(0); }

// SQLite has no checksums, so from format 2 on the version ends in one.
void Catalogue::check_seal() const {
  const Rows row = sql_.row(R"(
      SELECT version, settings
          || (SELECT coalesce(group_concat(file || ' ' || items || ' ' || size || ' ' || sha256), '')
              FROM (SELECT * FROM segments ORDER BY rowid))
          || (SELECT ' ' || count(*) || ' ' || coalesce(sum(id), 0) FROM dead)
      FROM state)");
  const std::string stored = row.text(0);
  if (stored.find(':') != stored.npos && !stored.ends_with(sha256(row.text(1)).substr(0, 16)))
    damaged(std::string(kFile) + " has been altered");
}

Settings Catalogue::settings() const {
  check_seal();
  const bool has_groups =
      format() > 1 && sql_.query("SELECT 1 FROM items WHERE group_id IS NOT NULL").next();
  const Rows row = sql_.row(R"(
      SELECT version, json_extract(settings, '$.folder'),
          json_extract(settings, '$.folder_from_index'),
          coalesce(json_extract(settings, '$.model_folder'), 'model'),
          json_extract(settings, '$.model_fingerprint') FROM state)");
  return {row.text(0), row.text(1), row.text(2), row.text(3), row.text(4), has_groups};
}

std::vector<SegmentRecord> Catalogue::segments() const {
  std::vector<SegmentRecord> records;
  for (Rows row =
           sql_.query("SELECT file, sha256, items, size, modified_ns FROM segments ORDER BY rowid");
       row.next();) {
    records.push_back(
        {row.text(0), row.text(1), row.integer(2), row.integer(3), row.integer(4), {}});
    for (Rows dead = sql_.query("SELECT id FROM dead WHERE segment = ?", {row.text(0)});
         dead.next();) {
      records.back().dead_ids.push_back(dead.integer(0));
    }
  }
  return records;
}

std::map<std::int64_t, ItemRecord> Catalogue::items(std::span<const std::int64_t> ids) const {
  std::string list;
  for (const std::int64_t id : ids) list.append(list.empty() ? "" : ",").append(std::to_string(id));
  // Names and groups are stored twice, in the table and in an index, which must agree.
  const std::string named = "id IN (SELECT id FROM items WHERE name = own.name)";
  const std::string columns =
      format() == 1 ? "NULL, id, " + named : "key, coalesce(group_id, id), (" + named + R"(
          OR id IN (SELECT id FROM items WHERE key = own.key)) AND (group_id IS NULL OR EXISTS (
          SELECT 1 FROM items INDEXED BY items_by_group WHERE group_id = own.group_id AND id = own.id))
          AND (name IS NULL) != (key IS NULL))";
  std::map<std::int64_t, ItemRecord> found;
  for (Rows row = sql_.query(
           "SELECT id, name, " + columns +
               " FROM items AS own WHERE id IN (SELECT value FROM json_each('[' || ? || ']'))",
           {list});
       row.next();) {
    if (row.integer(4) == 0) damaged("an item has been altered");
    found[row.integer(0)] = {row.text(1), row.text(2), row.integer(3)};
  }
  return found;
}

std::vector<std::int64_t> Catalogue::ids_with_tags(std::span<const std::string> tags) const {
  std::vector<std::int64_t> common;
  for (std::size_t t = 0; t < tags.size() && format() > 1; ++t) {
    std::vector<std::int64_t> own;
    for (Rows row = sql_.query("SELECT id FROM tags WHERE tag = ? ORDER BY id", {tags[t]});
         row.next();) {
      if (t == 0 || std::ranges::binary_search(common, row.integer(0)))
        own.push_back(row.integer(0));
    }
    common = std::move(own);
  }
  return common;
}

}  // namespace sketchtex
