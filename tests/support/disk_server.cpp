#include "tests/support/disk_server.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "protocol/split_args.hpp"
#include "server/api/assembly.hpp"
#include "server/api/local_client.hpp"
#include "server/config/config_loader.hpp"
#include "server/core/engine.hpp"

namespace inlay::test {
namespace {

using detail::Engine;

detail::Config config_of(std::string_view directives, bool persists_by_default) {
  detail::Config config;
  config.listen = false;
  config.dir = "/data";
  detail::ConfigLoader loader(detail::standard_registry().directives, config);
  loader.load_text(directives, "test");
  if (persists_by_default) loader.add_folder_defaults();
  return config;
}

std::string text_of(const Reply& reply) {
  if (reply.is_nil()) return "nil";
  if (reply.type() == Reply::Type::integer) return std::to_string(reply.integer());
  if (reply.type() != Reply::Type::array) return reply.string();
  std::string text;
  for (const Reply& element : reply.array()) text += (text.empty() ? "" : ", ") + text_of(element);
  return "[" + text + "]";
}

}  // namespace

DiskServer::DiskServer(Disk disk, std::string_view directives, Setup setup)
    : engine_(std::make_shared<Engine>(
          setup.registry != nullptr ? *setup.registry : detail::standard_registry(),
          config_of(directives, setup.persists_by_default),
          detail::Services{.log =
                               [this](detail::Verbosity, std::string_view line) {
                                 const std::lock_guard lock(log_mutex_);
                                 log_.append(line).append("\n");
                                 logged_.notify_all();
                               },
                           .on_daily_backup = std::move(setup.on_daily_backup),
                           .files = std::move(disk),
                           .frozen_at = detail::PreciseTime(kStart + setup.later)})),
      client_(connect()) {}

DiskServer::DiskServer(Disk disk, std::string_view directives)
    : DiskServer(std::move(disk), directives, Setup()) {}

DiskServer::~DiskServer() { engine_->close(); }

Client DiskServer::connect() { return detail::connect_locally(engine_); }

std::string DiskServer::ask(std::string_view command) {
  return text_of(client_.call(detail::split_args(command).value()));
}

void DiskServer::check(std::string_view command, std::string_view expected, const char* file,
                       int line) {
  const std::string reply = ask(command);
  if (reply == expected) return;
  ADD_FAILURE_AT(file, line) << command << "\n  gave: " << reply << "\n  not:  " << expected;
}

void DiskServer::given(std::string_view command, const char* file, int line) {
  const Reply reply = client_.call(detail::split_args(command).value());
  if (reply.is_error()) ADD_FAILURE_AT(file, line) << command << "\n  failed: " << reply;
}

std::string DiskServer::info(std::string_view field) {
  const std::string lines = client_.call("INFO", "persistence").string();
  const std::size_t name = lines.find("\n" + std::string(field) + ":");
  if (name == std::string::npos) return "absent";
  const std::size_t value = name + field.size() + 2;
  return lines.substr(value, lines.find('\r', value) - value);
}

std::string DiskServer::contents() {
  std::string text;
  Client client = connect();
  for (const int db : {0, 1}) {
    client.call("SELECT", db);
    Names keys;
    for (const Reply& key : client.call("KEYS", "*").array()) keys.push_back(key.string());
    std::sort(keys.begin(), keys.end());
    for (const std::string& key : keys) {
      const bool is_list = client.call("TYPE", key).string() == "list";
      text += std::to_string(db) + ":" + key + "=";
      text += text_of(is_list ? client.call("LRANGE", key, 0, -1) : client.call("GET", key));
      const std::int64_t deadline = client.call("PEXPIRETIME", key).integer();
      text += deadline < 0 ? " " : "@" + std::to_string(deadline) + " ";
    }
  }
  return text;
}

void DiskServer::advance(std::chrono::milliseconds time) {
  const detail::CommandScope scope(*engine_);
  engine_->clock().set(engine_->clock().precise() + time);
  engine_->settle();
}

bool DiskServer::logs(std::string_view text) {
  std::unique_lock lock(log_mutex_);
  return logged_.wait_for(lock, 30s, [&] { return log_.find(text) != std::string::npos; });
}

Disk new_disk() {
  auto disk = std::make_shared<MemoryFileSystem>();
  detail::make_durable_folder(*disk, "/data");
  return disk;
}

std::string start_refusal(const Disk& disk, std::string_view directives) {
  try {
    const DiskServer server(disk, directives);
  } catch (const std::exception& error) {
    return error.what();
  }
  return "started";
}

std::string snapshot_of(std::string_view command) {
  const Disk disk = new_disk();
  DiskServer(disk, "save 1000 1").given(command);
  return disk->get("/data/dump.rdb");
}

testing::AssertionResult mentions(const std::string& text, const Names& parts) {
  for (const std::string& part : parts) {
    if (text.find(part) == text.npos)
      return testing::AssertionFailure() << part << " not in " << text;
  }
  return testing::AssertionSuccess();
}

void fail_on(MemoryFileSystem& disk, Action action, std::string part, std::errc cause) {
  disk.set_fault([=, part = std::move(part)](const MemoryFileSystem::Operation& operation) {
    const bool hit = operation.action == action && operation.path.find(part) != part.npos;
    return hit ? std::optional(cause) : std::nullopt;
  });
}

FileCreationBlocker::FileCreationBlocker(MemoryFileSystem& disk, std::string part) {
  disk.set_fault(
      [is_open = is_open_, part = std::move(part)](const MemoryFileSystem::Operation& operation) {
        if (operation.action == Action::create && operation.path.find(part) != part.npos) {
          is_open->wait(false);
        }
        return std::optional<std::errc>();
      });
}

void FileCreationBlocker::open() {
  *is_open_ = true;
  is_open_->notify_all();
}

}  // namespace inlay::test
