#include "server/commands/server/info_data.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <utility>

#include "server/core/memory_report.hpp"
#include "server/core/process_sample.hpp"

namespace inlay::detail {
namespace {

// INFO must not take longer as the data grows, so it looks at no more keys of a database than this.
constexpr std::size_t kKeysLookedAt = 1000;

// A type's name, and its part of a field's name.
using SizedType = std::pair<std::string_view, std::string_view>;
constexpr SizedType kSizedTypes[] = {
    {"string", "strings_sizes"}, {"list", "lists_items"},  {"set", "sets_items"},
    {"zset", "zsets_items"},     {"hash", "hashes_items"},
};

// By the number of bits in a size.
using SizeCounts = std::array<std::size_t, 65>;

// The least size that has so many bits: "0", "1", "2", ... "512", "1K".
std::string size_label(std::size_t bits) {
  if (bits == 0) return "0";
  constexpr std::string_view kUnits[] = {"", "K", "M", "G", "T", "P", "E"};
  return fmt::format("{}{}", 1 << (bits - 1) % 10, kUnits[(bits - 1) / 10]);
}

void add_overhead(InfoReport& report, std::string_view name, std::size_t whole, std::size_t part) {
  report.add_ratio(fmt::format("{}_ratio", name), whole, part);
  report.add(fmt::format("{}_bytes", name), static_cast<std::int64_t>(whole - part));
}

}  // namespace

void report_memory(Engine& engine, InfoReport& report) {
  const MemoryReport memory(engine);
  const std::size_t active = memory.used + engine.heap().free_in_slabs();
  const std::size_t resident = active + engine.heap().free_in_pages();
  const ProcessSample& process = engine.stats().process();
  const std::size_t rss = process.resident_bytes;
  report.add_bytes("used_memory", memory.used);
  report.add_bytes("used_memory_rss", rss);
  report.add_bytes("used_memory_peak", memory.peak);
  report.add("used_memory_peak_time", to_unix_ms(engine.peak_time()) / 1000);
  report.add("used_memory_peak_perc", two_decimals(memory.peak_percentage()) + '%');
  report.add("used_memory_overhead", memory.overhead);
  report.add("used_memory_startup", memory.startup);
  report.add("used_memory_dataset", memory.dataset());
  report.add("used_memory_dataset_perc", two_decimals(memory.dataset_percentage()) + '%');
  report.add("allocator_allocated", memory.used);
  report.add("allocator_active", active);
  report.add("allocator_resident", resident);
  report.add("allocator_muzzy", 0);
  report.add_bytes("total_system_memory", process.system_bytes);
  add_overhead(report, "allocator_frag", active, memory.used);
  add_overhead(report, "allocator_rss", resident, active);
  add_overhead(report, "rss_overhead", rss, resident);
  add_overhead(report, "mem_fragmentation", rss, memory.used);
  report.add("mem_total_replication_buffers", 0);
  report.add("mem_clients_slaves", 0);
  report.add("mem_clients_normal", memory.clients);
  report.add("mem_clients_normal_shared", 0);
  report.add("mem_clients_normal_unshared", 0);
  for (const std::string_view name :
       {"mem_replica_full_sync_buffer", "mem_cluster_slot_migration_output_buffer",
        "mem_cluster_slot_migration_input_buffer", "mem_cluster_slot_migration_input_buffer_peak",
        "mem_cluster_links", "mem_overhead_db_hashtable_rehashing", "active_defrag_running"}) {
    report.add(name, 0);
  }
  report.add("mem_allocator", "inlay");
  report.add("lazyfree_pending_objects", engine.keyspace().pending_reclaims());
  report.add("lazyfreed_objects", engine.keyspace().reclaimed());
}

void report_expiry(Engine& engine, InfoReport& report) {
  const UnixTime now = engine.clock().now();
  std::size_t stale = 0;
  std::size_t with_deadline = 0;
  engine.keyspace().for_each([&](DbIndex, const Database& database) {
    const ExpiryIndex& timers = database.timers();
    with_deadline += timers.size();
    if (timers.empty() || timers[0].due() >= now) return;
    const std::size_t stride = timers.size() / kKeysLookedAt + 1;
    for (std::size_t i = 0; i < timers.size(); i += stride) {
      if (*timers[i].entry()->deadline() < now) stale += std::min(stride, timers.size() - i);
    }
  });
  const Stats& stats = engine.stats();
  report.add("expired_subkeys", stats.expired_fields);
  report.add("expired_subkeys_active", stats.fields_expired_unprompted);
  report.add("expired_keys", stats.expired_keys);
  report.add("expired_keys_active", stats.keys_expired_unprompted);
  report.add_ratio("expired_stale_perc", 100 * stale, with_deadline);
  report.add("expired_time_cap_reached_count", stats.expiry_slices_cut_short);
  report.add("expire_cycle_cpu_milliseconds", stats.expiry_time / Millis(1));
}

void report_key_sizes(Engine& engine, InfoReport& report) {
  engine.keyspace().for_each([&](DbIndex db, const Database& database) {
    if (database.size() == 0) return;
    std::array<SizeCounts, std::size(kSizedTypes)> counts{};
    std::size_t seen = 0;
    const auto count = [&](const Entry* entry) {
      ++seen;
      const std::size_t size =
          entry->is_string() ? entry->string().size() : entry->collection().size();
      const auto* row = std::ranges::find(kSizedTypes, entry->type().name, &SizedType::first);
      if (row != std::end(kSizedTypes)) ++counts[row - kSizedTypes][std::bit_width(size)];
    };
    // Keys are spread evenly by their hashes, so the first buckets are a fair sample.
    for (std::uint64_t cursor = database.table().scan(0, count);
         cursor != 0 && seen < kKeysLookedAt;) {
      cursor = database.table().scan(cursor, count);
    }
    for (std::size_t i = 0; i < counts.size(); ++i) {
      std::string bins;
      for (std::size_t bits = 0; bits < counts[i].size(); ++bits) {
        if (counts[i][bits] == 0) continue;
        bins += fmt::format("{}{}={}", bins.empty() ? "" : ",", size_label(bits),
                            counts[i][bits] * database.size() / seen);
      }
      if (bins.empty()) continue;
      report.add(fmt::format("db{}_distrib_{}", to_number(db), kSizedTypes[i].second), bins);
    }
  });
}

}  // namespace inlay::detail
