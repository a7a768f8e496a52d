#include "tests/support/memory_file_system.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "storage/keyspace/random.hpp"

namespace inlay::test {
namespace {

using detail::FileError;
using detail::parent_folder;

std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

struct MemoryFileSystem::Node {
  // A null node stands for a removed name.
  using Names = std::map<std::string, NodePtr>;

  static void apply(const Names& change, Names& names) {
    for (const auto& [name, node] : change) {
      if (node) {
        names[name] = node;
      } else {
        names.erase(name);
      }
    }
  }

  // One atomic change to a folder.
  void change(const Names& changed) {
    apply(changed, names);
    unsynced_changes.push_back(changed);
  }

  NodePtr copy() const {
    auto result = std::make_shared<Node>(*this);
    result->lost_from.reset();
    std::map<const Node*, NodePtr> copies;
    const auto copy_all = [&](Names& all) {
      for (auto& [name, node] : all) {
        if (node) node = copies.try_emplace(node.get(), node->copy()).first->second;
      }
    };
    copy_all(result->names);
    copy_all(result->synced_names);
    for (Names& changed : result->unsynced_changes) copy_all(changed);
    return result;
  }

  NodePtr survivor(detail::Random* chance) const {
    auto result = std::make_shared<Node>();
    result->names = synced_names;
    result->bytes = synced_bytes;
    if (chance != nullptr) {
      for (const Names& changed : unsynced_changes) {
        if (chance->below(2) == 0) apply(changed, result->names);
      }
      if (const std::string next = bytes_after_sync(); next.starts_with(synced_bytes)) {
        const std::size_t extra = chance->below(next.size() - synced_bytes.size() + 1);
        result->bytes = next.substr(0, synced_bytes.size() + extra);
        if (chance->below(4) == 0) result->bytes.resize(next.size());
      }
    }
    for (auto& [name, node] : result->names) node = node->survivor(chance);
    result->synced_names = result->names;
    result->synced_bytes = result->bytes;
    return result;
  }

  std::string bytes_after_sync() const {
    std::string result = bytes;
    for (std::size_t i = lost_from.value_or(result.size()); i < result.size(); ++i)
      result[i] = '\0';
    return result;
  }

  Names names;
  Names synced_names;
  std::vector<Names> unsynced_changes;

  std::chrono::system_clock::time_point modified;
  std::string bytes;
  std::string synced_bytes;
  // Set by a failed sync. What lies beyond can still be read, but will never reach the disk.
  std::optional<std::size_t> lost_from;
};

class MemoryFileSystem::OpenFile final : public detail::File {
 public:
  OpenFile(MemoryFileSystem& disk, std::string path, NodePtr node)
      : disk_(disk), path_(std::move(path)), node_(std::move(node)) {}

  std::uint64_t size() override {
    const std::lock_guard lock(disk_.mutex_);
    return node_->bytes.size();
  }

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    const std::lock_guard lock(disk_.mutex_);
    if (offset >= node_->bytes.size()) return 0;
    return node_->bytes.copy(buffer.data(), buffer.size(), offset);
  }

  void write(std::uint64_t offset, std::string_view bytes) override {
    try {
      disk_.attempt(Action::write, path_);
    } catch (const FileError&) {
      store(offset, bytes.substr(0, bytes.size() / 2));
      throw;
    }
    store(offset, bytes);
  }

  void truncate(std::uint64_t size) override {
    disk_.attempt(Action::truncate, path_);
    const std::lock_guard lock(disk_.mutex_);
    node_->bytes.resize(size);
  }

  void sync() override {
    try {
      disk_.attempt(Action::sync, path_);
    } catch (const FileError&) {
      const std::lock_guard lock(disk_.mutex_);
      if (!node_->lost_from) node_->lost_from = node_->synced_bytes.size();
      throw;
    }
    const std::lock_guard lock(disk_.mutex_);
    node_->synced_bytes = node_->bytes_after_sync();
    disk_.synced_.notify_all();
  }

 private:
  void store(std::uint64_t offset, std::string_view bytes) {
    const std::lock_guard lock(disk_.mutex_);
    if (node_->bytes.size() < offset) node_->bytes.resize(offset);
    node_->bytes.replace(offset, bytes.size(), bytes);
  }

  MemoryFileSystem& disk_;
  std::string path_;
  NodePtr node_;
};

class MemoryFileSystem::Lock final : public detail::FolderLock {
 public:
  Lock(MemoryFileSystem& disk, std::string folder, NodePtr node)
      : disk_(disk), folder_(std::move(folder)), node_(std::move(node)) {}
  ~Lock() override {
    const std::lock_guard lock(disk_.mutex_);
    disk_.locked_.erase(node_);
  }

  bool is_in_place() override {
    const std::lock_guard lock(disk_.mutex_);
    return disk_.find(folder_) == node_;
  }

 private:
  MemoryFileSystem& disk_;
  std::string folder_;
  NodePtr node_;
};

MemoryFileSystem::MemoryFileSystem() : root_(std::make_shared<Node>()) {}

void MemoryFileSystem::set_fault(Fault fault) {
  const std::lock_guard lock(mutex_);
  fault_ = std::move(fault);
}

std::size_t MemoryFileSystem::operation_count() const {
  const std::lock_guard lock(mutex_);
  return operations_;
}

std::shared_ptr<MemoryFileSystem> MemoryFileSystem::after_crash() const {
  const std::lock_guard lock(mutex_);
  return with_root(root_->copy());
}

std::shared_ptr<MemoryFileSystem> MemoryFileSystem::after_power_loss() const {
  const std::lock_guard lock(mutex_);
  return with_root(root_->survivor(nullptr));
}

std::shared_ptr<MemoryFileSystem> MemoryFileSystem::after_power_loss(std::uint64_t seed) const {
  const std::lock_guard lock(mutex_);
  detail::Random chance(seed);
  return with_root(root_->survivor(&chance));
}

bool MemoryFileSystem::wait_until_synced(const std::string& path) const {
  std::unique_lock lock(mutex_);
  const NodePtr node = require(path);
  return synced_.wait_for(lock, std::chrono::seconds(30),
                          [&] { return node->bytes == node->synced_bytes; });
}

void MemoryFileSystem::put(const std::string& path, std::string_view bytes) {
  for (auto end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    detail::make_durable_folder(*this, path.substr(0, end));
  }
  const auto file = open(path, Mode::create);
  file->write(0, bytes);
  file->sync();
  sync_folder(parent_folder(path));
}

std::unique_ptr<detail::File> MemoryFileSystem::open(const std::string& path, Mode mode) {
  if (mode == Mode::create) attempt(Action::create, path);
  const std::lock_guard lock(mutex_);
  if (mode == Mode::create && !find(path)) {
    require(parent_folder(path))->change({{name_of(path), std::make_shared<Node>()}});
  }
  NodePtr node = require(path);
  if (mode == Mode::create) {
    node->bytes.clear();
    node->lost_from.reset();
  }
  return std::make_unique<OpenFile>(*this, path, std::move(node));
}

bool MemoryFileSystem::exists(const std::string& path) {
  const std::lock_guard lock(mutex_);
  return find(path) != nullptr;
}

std::chrono::system_clock::time_point MemoryFileSystem::modified(const std::string& path) {
  const std::lock_guard lock(mutex_);
  return require(path)->modified;
}

void MemoryFileSystem::set_modified(const std::string& path,
                                    std::chrono::system_clock::time_point time) {
  const std::lock_guard lock(mutex_);
  require(path)->modified = time;
}

void MemoryFileSystem::rename(const std::string& from, const std::string& to) {
  attempt(Action::rename, from);
  const std::lock_guard lock(mutex_);
  const NodePtr node = require(from);
  const NodePtr source = require(parent_folder(from));
  const NodePtr target = require(parent_folder(to));
  if (source == target) return source->change({{name_of(from), nullptr}, {name_of(to), node}});
  target->change({{name_of(to), node}});
  source->change({{name_of(from), nullptr}});
}

void MemoryFileSystem::remove(const std::string& path) {
  attempt(Action::remove, path);
  const std::lock_guard lock(mutex_);
  if (find(path)) require(parent_folder(path))->change({{name_of(path), nullptr}});
}

void MemoryFileSystem::make_folder(const std::string& path) {
  attempt(Action::make_folder, path);
  const std::lock_guard lock(mutex_);
  if (find(path)) return;
  require(parent_folder(path))->change({{name_of(path), std::make_shared<Node>()}});
}

std::vector<std::string> MemoryFileSystem::list(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, node] : require(folder)->names) names.push_back(name);
  return names;
}

void MemoryFileSystem::sync_folder(const std::string& folder) {
  attempt(Action::sync_folder, folder);
  const std::lock_guard lock(mutex_);
  const NodePtr node = require(folder);
  node->synced_names = node->names;
  node->unsynced_changes.clear();
}

std::unique_ptr<detail::FolderLock> MemoryFileSystem::lock_folder(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  const NodePtr node = require(folder);
  if (!locked_.insert(node).second) return nullptr;
  return std::make_unique<Lock>(*this, folder, node);
}

void MemoryFileSystem::attempt(Action action, const std::string& path) {
  std::unique_lock lock(mutex_);
  const Fault fault = fault_;
  const Operation operation{.number = operations_++, .action = action, .path = path};
  lock.unlock();
  if (!fault) return;
  if (const auto cause = fault(operation)) throw FileError(*cause, "change", path);
}

MemoryFileSystem::NodePtr MemoryFileSystem::find(std::string_view path) const {
  NodePtr node = root_;
  while (!path.empty()) {
    const std::string name(path.substr(0, path.find('/')));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name.empty()) continue;
    const auto found = node->names.find(name);
    if (found == node->names.end()) return nullptr;
    node = found->second;
  }
  return node;
}

MemoryFileSystem::NodePtr MemoryFileSystem::require(const std::string& path) const {
  NodePtr node = find(path);
  if (!node) throw FileError(std::errc::no_such_file_or_directory, "find", path);
  return node;
}

std::shared_ptr<MemoryFileSystem> MemoryFileSystem::with_root(NodePtr root) {
  auto disk = std::make_shared<MemoryFileSystem>();
  disk->root_ = std::move(root);
  return disk;
}

}  // namespace inlay::test
