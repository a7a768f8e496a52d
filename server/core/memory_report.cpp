#include "server/core/memory_report.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "protocol/number.hpp"
#include "protocol/split_args.hpp"
#include "server/core/client_info.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {
namespace {

double percentage(std::size_t part, std::size_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(std::max<std::size_t>(whole, 1));
}

std::size_t pages_to_bytes(std::int64_t pages) {
  return static_cast<std::size_t>(pages * sysconf(_SC_PAGESIZE));
}

}  // namespace

MemoryReport::MemoryReport(Engine& engine)
    : used(engine.used_memory()),
      peak(engine.heap().peak() + engine.startup_memory()),
      startup(engine.startup_memory()),
      overhead(startup) {
  engine.keyspace().for_each([&](DbIndex, const Database& database) {
    keys += database.size();
    overhead += database.table().memory_usage() + database.timers().memory_usage() +
                database.element_timers().memory_usage();
  });
  for (const auto& [id, client] : engine.sessions()) {
    clients += ClientInfo(engine, *client).memory();
  }
}

double MemoryReport::dataset_percentage() const { return percentage(dataset(), used - startup); }
double MemoryReport::peak_percentage() const { return percentage(used, peak); }

std::size_t resident_memory() {
  try {
    std::array<char, 256> text{};
    const std::size_t size =
        real_file_system()->open("/proc/self/statm", FileSystem::Mode::read)->read(0, text);
    return pages_to_bytes(parse_integer(split_args({text.data(), size}).value().at(1)).value());
  } catch (const FileError&) {
    return 0;
  }
}

std::size_t system_memory() { return pages_to_bytes(sysconf(_SC_PHYS_PAGES)); }

}  // namespace inlay::detail
