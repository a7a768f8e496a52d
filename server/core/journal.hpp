#pragma once

#include <string>
#include <utility>

#include "protocol/args.hpp"
#include "storage/keyspace/keyspace.hpp"

namespace inlay::detail {

// Something that follows a server's writes, such as the AOF. It gets their effects, not the
// requests: absolute deadlines, and what a script or SPOP did. Used under the command lock.
class Journal {
 public:
  virtual ~Journal() = default;

  virtual bool is_recording() const = 0;
  // Called only while it is recording. The effects between two `end_unit`s are atomic.
  virtual void record(DbIndex db, Args effect) noexcept = 0;
  virtual void end_unit() noexcept = 0;
  // Called before replies leave. False if the writes since the last call may have been lost.
  virtual bool commit() noexcept = 0;
  // Whether the next commit will wait for a disk, so that other writers had best join it first.
  virtual bool commit_will_sync() const = 0;

  virtual bool refuses_writes() const = 0;
  // Asked only while it refuses writes: the error.
  virtual std::string write_refusal() = 0;

 private:
  friend class Journals;

  Journal* next_ = nullptr;
};

// All of a server's journals, as one. With none, each call is one test of a pointer.
class Journals {
 public:
  // Does nothing if it is there already. It must last until the server has stopped.
  void add(Journal& journal) noexcept {
    if (find([&](const Journal& other) { return &other == &journal; }) != nullptr) return;
    journal.next_ = std::exchange(first_, &journal);
  }

  bool is_recording() const {
    return find([](const Journal& journal) { return journal.is_recording(); }) != nullptr;
  }
  void record(DbIndex db, Args effect) noexcept {
    for (Journal* journal = first_; journal != nullptr; journal = journal->next_) {
      if (journal->is_recording()) journal->record(db, effect);
    }
  }
  void end_unit() noexcept {
    for (Journal* journal = first_; journal != nullptr; journal = journal->next_) {
      journal->end_unit();
    }
  }
  // No reply leaves before it. If it fails, the replies to those writes must not go out as they
  // are.
  [[nodiscard]] bool commit() noexcept {
    bool committed = true;
    for (Journal* journal = first_; journal != nullptr; journal = journal->next_) {
      committed = journal->commit() && committed;
    }
    return committed;
  }
  bool commit_will_sync() const {
    return find([](const Journal& journal) { return journal.commit_will_sync(); }) != nullptr;
  }

  bool refuses_writes() const { return refusing() != nullptr; }
  // Asked only while writes are refused, as they are after a commit that failed.
  std::string write_refusal() const { return refusing()->write_refusal(); }

 private:
  template <class Test>
  Journal* find(Test test) const {
    Journal* journal = first_;
    while (journal != nullptr && !test(*journal)) journal = journal->next_;
    return journal;
  }
  Journal* refusing() const {
    return find([](const Journal& journal) { return journal.refuses_writes(); });
  }

  Journal* first_ = nullptr;
};

}  // namespace inlay::detail
