#pragma once

// What a `Server` and a `Store` both do with the engine that they embed. Called without the command
// lock.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "inlay/server.hpp"

namespace inlay::detail {

class Engine;
class FileSystem;
struct Registry;

struct ServerAccess {
  static const std::shared_ptr<Engine>& engine_of(const Server& server) {
    static_cast<void>(server.port());  // It refuses a server that has been moved from.
    return server.engine_;
  }
};

// Throws ConfigError if a server could not start with these.
void check_options(const Options& options);
// Without `files` it uses the real file system. Throws an error that names the cause.
std::shared_ptr<Engine> start_engine(const Registry& registry, Options options,
                                     std::shared_ptr<FileSystem> files = nullptr);
// Throws SaveError if the data could not be saved.
void close_engine(Engine& engine);

// As `Server::port` and `Server::url`.
std::uint16_t port_of(Engine& engine);
std::string url_of(Engine& engine);

// The URL by which this machine reaches a server that listens on an address of `bind`.
std::string tcp_url(std::string_view bind_address, std::uint16_t port);
// `path` is absolute.
std::string unix_url(std::string_view path);

}  // namespace inlay::detail
