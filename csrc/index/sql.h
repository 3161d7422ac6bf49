#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace sketchtex {

// The rows of one statement.
class Rows {
 public:
  bool next();
  bool is_null(int column) const;
  std::int64_t integer(int column) const;
  double real(int column) const;
  std::string text(int column) const;

 private:
  friend class Database;
  Rows(sqlite3_stmt* statement, const std::string& failure)
      : statement_(statement, sqlite3_finalize), failure_(failure) {}

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  const std::string& failure_;
};

// A connection for one thread at a time. Errors read "<failure> (<SQLite's reason>).".
class Database {
 public:
  Database(const std::string& file, std::string failure);

  Rows query(std::string_view sql, std::initializer_list<std::string_view> parameters = {}) const;
  // At its first row, which must exist.
  Rows row(std::string_view sql, std::initializer_list<std::string_view> parameters = {}) const;

  // Holds one state still: no writer can commit, so no segment can be deleted.
  class Reading {
   public:
    explicit Reading(const Database& database);
    Reading(const Reading&) = delete;
    ~Reading();

   private:
    sqlite3* connection_;
  };

  bool file_has_moved() const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
  std::string failure_;
};

}  // namespace sketchtex
