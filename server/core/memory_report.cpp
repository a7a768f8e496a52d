#include "server/core/memory_report.hpp"

#include <algorithm>

#include "server/core/client_info.hpp"

namespace inlay::detail {
namespace {

double percentage(std::size_t part, std::size_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(std::max<std::size_t>(whole, 1));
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

}  // namespace inlay::detail
