#pragma once

// Coordination patterns, built from standard Redis commands, so that they run on any `Client`:
// in-process, or connected to Inlay, Redis 7.0 and later, or Valkey.
//
// A recipe borrows its client, which must outlive it. A client and its recipes are used by one
// thread at a time; objects of the same kind and name, on any clients, share the same data.
// Timeouts and delays go by the server's clock, except in a Redlock.
//
// When a connection breaks or its server becomes a replica, a recipe repeats its step on a new one,
// in a way that takes effect once. If that fails too, it throws OutcomeUnknown, or ConnectionError
// if nothing was sent. A bad parameter throws UsageError, and an error from the server throws
// Error.

#include "inlay/recipes/bloom_filter.hpp"
#include "inlay/recipes/cache.hpp"
#include "inlay/recipes/locks.hpp"
#include "inlay/recipes/queues.hpp"
