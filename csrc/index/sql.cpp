#include "index/sql.h"

#include "sketchtex/error.h"

namespace sketchtex {
namespace {

constexpr int kPatienceMilliseconds = 60'000;

[[noreturn]] void fail(const std::string& failure, const char* reason) {
  throw Error(failure + " (" + reason + ").");
}

}  // namespace

bool Rows::next() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE)
    fail(failure_, sqlite3_errmsg(sqlite3_db_handle(statement_.get())));
  return status == SQLITE_ROW;
}

bool Rows::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::int64_t Rows::integer(int column) const {
  if (sqlite3_column_type(statement_.get(), column) != SQLITE_INTEGER)
    fail(failure_, "a whole number is missing");
  return sqlite3_column_int64(statement_.get(), column);
}

double Rows::real(int column) const {
  const int type = sqlite3_column_type(statement_.get(), column);
  if (type != SQLITE_INTEGER && type != SQLITE_FLOAT) fail(failure_, "a number is missing");
  return sqlite3_column_double(statement_.get(), column);
}

std::string Rows::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {bytes, bytes + sqlite3_column_bytes(statement_.get(), column)};
}

Database::Database(const std::string& file, std::string failure) : failure_(std::move(failure)) {
  // Read-write where it may be, as only then can SQLite undo the commit of a writer that was
  // killed.
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
  connection_.reset(opened);
  if (status != SQLITE_OK) fail(failure_, sqlite3_errstr(status));
  sqlite3_busy_timeout(opened, kPatienceMilliseconds);
}

Rows Database::query(std::string_view sql,
                     std::initializer_list<std::string_view> parameters) const {
  sqlite3_stmt* statement = nullptr;
  int status = sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                                  &statement, nullptr);
  Rows rows(statement, failure_);
  for (int number = 1; const std::string_view text : parameters) {
    if (status == SQLITE_OK)
      status = sqlite3_bind_text64(statement, number++, text.data(), text.size(), SQLITE_TRANSIENT,
                                   SQLITE_UTF8);
  }
  if (status != SQLITE_OK) fail(failure_, sqlite3_errmsg(connection_.get()));
  return rows;
}

Rows Database::row(std::string_view sql, std::initializer_list<std::string_view> parameters) const {
  Rows rows = query(sql, parameters);
  if (!rows.next()) fail(failure_, "a row is missing");
  return rows;
}

Database::Reading::Reading(const Database& database) : connection_(database.connection_.get()) {
  database.query("BEGIN").next();
}

Database::Reading::~Reading() { sqlite3_exec(connection_, "ROLLBACK", nullptr, nullptr, nullptr); }

bool Database::file_has_moved() const {
  int moved = 0;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

}  // namespace sketchtex
