// The few queries that a search needs of an index's catalogue; docs/index-format.md gives its
// tables.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <vector>

#include "index/sql.h"

namespace sketchtex {

struct Settings {
  std::string version;  // changes with every commit
  std::string folder, folder_from_index, model_folder, model_fingerprint;
  bool has_groups;
};

struct SegmentRecord {
  std::string file, sha256;
  std::int64_t items, size, modified_ns;
  std::vector<std::int64_t> dead_ids;
};

struct ItemRecord {
  std::string name, key;
  std::int64_t group;
};

// For one thread at a time. Queries are made while a `reading` lives.
class Catalogue {
 public:
  static constexpr const char* kFile = "catalogue.sqlite";
  static constexpr int kFormatVersion = 2;

  explicit Catalogue(const std::filesystem::path& index);

  Database::Reading reading() const;
  std::string version() const;
  Settings settings() const;
  std::vector<SegmentRecord> segments() const;
  // Those that exist.
  std::map<std::int64_t, ItemRecord> items(std::span<const std::int64_t> ids) const;
  std::vector<std::int64_t> ids_with_tags(std::span<const std::string> tags) const;

  [[noreturn]] void damaged(const std::string& reason) const;
  [[noreturn]] void replaced() const;

 private:
  std::int64_t format() const;
  void check_seal() const;

  std::string place_;
  Database sql_;
};

}  // namespace sketchtex
