#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/config/codecs.hpp"
#include "server/features/persistence/persistence.hpp"

namespace inlay::detail {
namespace {

using namespace codec;
using std::chrono::seconds;

void parse_save_rules(const Directive&, Codec::ArgList args, Config& config) {
  constexpr const char* kInvalid = "Invalid save parameters";
  if (args.size() % 2 != 0) throw ConfigError(kInvalid);
  std::vector<SaveRule>& rules = config.edit<PersistenceSettings>().save;
  rules.clear();
  for (std::size_t i = 0; i < args.size(); i += 2) {
    rules.push_back(with_error_text(kInvalid, [&] {
      return SaveRule{seconds(read_integer(args[i], 1, kInt32Max)),
                      read_integer(args[i + 1], 0, kInt64Max)};
    }));
  }
}

std::string print_save_rules(const Directive&, const Config& config) {
  std::vector<std::int64_t> numbers;
  for (const SaveRule& rule : config.get<PersistenceSettings>().save) {
    numbers.insert(numbers.end(), {rule.after.count(), rule.changes});
  }
  return fmt::format("{}", fmt::join(numbers, " "));
}

// `save` defaults to Redis's rules. `appendonly` defaults to yes, unless `save` was given.
void add_folder_defaults(Config& config, const GivenDirectives& given) {
  auto& settings = config.edit<PersistenceSettings>();
  if (!given.contains("save"))
    settings.save = {{seconds(3600), 1}, {seconds(300), 100}, {seconds(60), 10000}};
  if (!given.contains("appendonly")) settings.appendonly = !given.contains("save");
}

}  // namespace

void Persistence::add_directives(DirectiveTable& table) {
  using enum Change;
  static constexpr Directive kRows[] = {
      {"dbfilename", file_name<&PersistenceSettings::dbfilename>(), "The snapshot's file.",
       if_unprotected},
      {"save",
       {"seconds changes ...", parse_save_rules, print_save_rules, true, true},
       "Take a snapshot after that long, if there were that many changes. May be repeated; \"\" is "
       "never."},
      {"rdbcompression", flag<&PersistenceSettings::rdbcompression>(),
       "Compress strings in snapshots."},
      {"rdbchecksum", flag<&PersistenceSettings::rdbchecksum>(), "Write a checksum in snapshots.",
       never},
      {"stop-writes-on-bgsave-error", flag<&PersistenceSettings::stop_writes_on_bgsave_error>(),
       "Refuse writes while snapshots fail."},
      {"appendonly", flag<&PersistenceSettings::appendonly>(),
       "Log every write to the append-only file. The default is no if save is given."},
      {"appendfsync", choice<&PersistenceSettings::appendfsync>("always|everysec|no"),
       "When the append-only file is synced to the disk."},
      {"no-appendfsync-on-rewrite", flag<&PersistenceSettings::no_appendfsync_on_rewrite>(),
       "Do not sync the append-only file while a snapshot is written."},
      {"appendfilename", file_name<&PersistenceSettings::appendfilename>(),
       "The stem of the append-only files' names.", never},
      {"appenddirname", file_name<&PersistenceSettings::appenddirname>(),
       "The folder that holds them.", never},
      {"aof-load-truncated", flag<&PersistenceSettings::aof_load_truncated>(),
       "Cut a torn tail off the append-only file at start, rather than refuse to start."},
      {"aof-timestamp-enabled", flag<&PersistenceSettings::aof_timestamp_enabled>(),
       "Note the time in the append-only file."},
      {"auto-aof-rewrite-percentage",
       integer<&PersistenceSettings::auto_aof_rewrite_percentage, 0, kInt32Max>(),
       "Rewrite the append-only file once it has grown by this share; 0 never does."},
      {"auto-aof-rewrite-min-size", bytes<&PersistenceSettings::auto_aof_rewrite_min_size>(),
       "The least size at which it is rewritten."},
      unlisted({"recover-damaged", flag<&PersistenceSettings::recover_damaged>(),
                "Set damaged files aside, and start from the snapshot or the newest good backup.",
                never}),
      unlisted({"backup-dir", path<&PersistenceSettings::backup_dir>(),
                "Keep hourly and daily backups in this folder.", if_unprotected}),
      {"backup-keep-hourly", integer<&PersistenceSettings::backup_keep_hourly, 0, kInt32Max>(),
       "How many hourly backups are kept."},
      {"backup-keep-daily", integer<&PersistenceSettings::backup_keep_daily, 0, kInt32Max>(),
       "How many daily backups are kept."},
      unlisted(
          {"backup-command", arg_list<&PersistenceSettings::backup_command>("program argument ..."),
           "inlay-server runs this, without a shell, with each daily backup's path as the last "
           "argument. An embedded server refuses it, and has on_daily_backup.",
           never}),
  };
  table.effective.push_back({"Persistence", kRows, add_folder_defaults});
}

}  // namespace inlay::detail
