#pragma once

#include <cstdint>
#include <functional>

#include "protocol/args.hpp"
#include "storage/aof/damage.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {

// Gets a command, and the offset at which it, or the transaction around it, starts.
using AofVisitor = std::function<void(Args command, std::uint64_t offset)>;

// Visits the commands of an append-only file from `start` on, leaving out annotations, MULTI and
// EXEC. A transaction is visited only once it is known to be whole. Returns the offset at which the
// last whole unit ends: anything after it is a torn tail, which is an unfinished unit, or the
// zeros that a power loss can leave. Memory follows the file's bytes, never a length declared in
// it. Throws AofDamage or FileError. Any thread may call it.
std::uint64_t read_aof(File& file, std::uint64_t start, const AofVisitor& visit);

}  // namespace inlay::detail
