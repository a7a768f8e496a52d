#pragma once

// Before a pipeline's commands run, what they will touch is loaded, so that their cache misses
// overlap. It is all guesswork: it changes nothing, and a wrong guess costs only its own time.

#include "protocol/request_parser.hpp"
#include "server/core/engine.hpp"
#include "storage/keyspace/entry.hpp"

namespace inlay::detail {

// A request that is probably for a certain command and has its arity, with what its key holds now.
struct Upcoming {
  const Entry* entry;
  Args args;

  // Null for a value of another type.
  template <class T>
  const T* value() const {
    return entry->holds(T::kType) ? &entry->as<T>() : nullptr;
  }
};

// Loads the keys, and has the client's last command load the elements. Used under the command lock.
[[gnu::noinline]] void prefetch_pipeline(Engine& engine, const Session& client,
                                         const RequestBatch& batch) noexcept;

}  // namespace inlay::detail
