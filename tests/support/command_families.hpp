#pragma once

// Commands that change each type in each of its layouts, for tests that make them fail halfway.

#include <string_view>
#include <vector>

#include "tests/support/disk_server.hpp"

namespace inlay::test {

// Three elements are the most that stay packed, so most commands below change an encoding.
constexpr std::string_view kFamilySettings =
    "appendonly yes\nappendfsync no\nmax-reply-size 1mb\nproto-max-bulk-len 1mb\n"
    "hash-max-listpack-entries 3\nset-max-listpack-entries 3\nset-max-intset-entries 3\n"
    "zset-max-listpack-entries 3\nlist-max-listpack-size 2\nstream-node-max-entries 2\n"
    "hll-sparse-max-bytes 30";

struct Family {
  const char* name;
  Names setup;
  Names commands;  // LONG stands for a long argument, and DUMPED for the DUMP of the key `a`.
};

std::vector<Family> families();

// A line's arguments, with LONG and DUMPED filled in.
Names args_of(std::string_view line, DiskServer& server);

}  // namespace inlay::test
