#pragma once

// A lock with a lease and a fencing token, and a queue with a visibility timeout, as a program
// would keep them in SQLite. Each step is one prepared statement. With WAL and synchronous=NORMAL a
// commit survives its process but not a power loss, as with Inlay's default.

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "bench/folder/processes.hpp"

namespace inlay::bench {

class SqliteJobs {
 public:
  explicit SqliteJobs(const std::string& path) {
    sqlite3* database = nullptr;
    const int result = sqlite3_open(path.c_str(), &database);
    database_.reset(database);
    require(result == SQLITE_OK, "cannot open " + path);
    sqlite3_busy_timeout(database, 60'000);
    check(sqlite3_exec(database, R"(
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        CREATE TABLE IF NOT EXISTS locks (name INTEGER PRIMARY KEY, token INTEGER, expires INTEGER);
        CREATE TABLE IF NOT EXISTS jobs (
            id INTEGER PRIMARY KEY, payload TEXT, attempt INTEGER, visible INTEGER))",
                       nullptr, nullptr, nullptr) == SQLITE_OK);
    lock_ = prepare(R"(
        INSERT INTO locks VALUES (?1, 1, unixepoch() + 30) ON CONFLICT DO
        UPDATE SET token = token + 1, expires = excluded.expires WHERE expires < unixepoch()
        RETURNING token)");
    unlock_ = prepare("UPDATE locks SET expires = 0 WHERE name = ?1 AND token = ?2");
    push_ = prepare("INSERT INTO jobs VALUES (NULL, 'payload', 0, 0)");
    take_ = prepare(R"(
        UPDATE jobs SET attempt = attempt + 1, visible = unixepoch() + 30
        WHERE id = (SELECT id FROM jobs WHERE visible < unixepoch() ORDER BY id LIMIT 1)
        RETURNING id, payload)");
    ack_ = prepare("DELETE FROM jobs WHERE id = ?1");
  }

  void lock_and_unlock(std::int64_t name) {
    std::optional<std::int64_t> token;
    // SQLite cannot wake a waiter, so it polls.
    while (!(token = run(lock_, {name}))) usleep(100);
    run(unlock_, {name, *token});
    check(sqlite3_changes(database_.get()) == 1);
  }

  void push_take_ack() {
    run(push_, {});
    const std::optional<std::int64_t> id = run(take_, {});
    if (!id) throw std::runtime_error("the job was not delivered");
    run(ack_, {*id});
  }

 private:
  struct Closer {
    void operator()(sqlite3* database) const { sqlite3_close(database); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Closer>;

  void check(bool is_fine) const {
    if (!is_fine) throw std::runtime_error(sqlite3_errmsg(database_.get()));
  }

  Statement prepare(const char* sql) const {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr) == SQLITE_OK);
    return Statement(statement);
  }

  // Gives the first column of the row that it returns, if any.
  std::optional<std::int64_t> run(const Statement& statement,
                                  std::initializer_list<std::int64_t> values) const {
    int index = 0;
    for (const std::int64_t value : values) sqlite3_bind_int64(statement.get(), ++index, value);
    std::optional<std::int64_t> first;
    while (sqlite3_step(statement.get()) == SQLITE_ROW) {
      first = sqlite3_column_int64(statement.get(), 0);
    }
    check(sqlite3_reset(statement.get()) == SQLITE_OK);
    return first;
  }

  std::unique_ptr<sqlite3, Closer> database_;
  Statement lock_, unlock_, push_, take_, ack_;
};

}  // namespace inlay::bench
