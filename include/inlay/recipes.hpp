#pragma once

// Coordination patterns, built from standard Redis commands, so that they run on any `Store` or
// `Client`: in-process, or connected to Inlay, Redis 7.0 and later, or Valkey.
//
// On a Store, threads may share a recipe, other than a Redlock, and in a forked child it starts as
// a new owner. A client must outlive its recipes, and they are used by one thread at a time.
// Objects of the same kind and name share the same data. Timeouts and delays go by the server's
// clock, except in a Redlock.
//
// Each wait takes a std::stop_token, and then ends with Cancelled, having taken nothing. Each also
// has an `_async` form that holds no thread; see Pending.
//
// When a connection breaks or its server becomes a replica, a recipe repeats its step on a new one,
// in a way that takes effect once. If that fails too, it throws OutcomeUnknown, or ConnectionError
// if nothing was sent. A bad parameter throws UsageError, and an error from the server throws
// Error.

#include "inlay/recipes/bloom_filter.hpp"
#include "inlay/recipes/cache.hpp"
#include "inlay/recipes/locks.hpp"
#include "inlay/recipes/queues.hpp"
#include "inlay/recipes/rate_limiter.hpp"
#include "inlay/recipes/run_once.hpp"
#include "inlay/recipes/semaphore.hpp"
