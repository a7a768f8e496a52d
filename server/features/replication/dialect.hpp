#pragma once

#include <cstdint>

#include "protocol/args.hpp"
#include "server/core/command_table.hpp"

namespace inlay::detail {

// What a replica must know to run an effect.
enum class StreamDialect : std::uint8_t {
  classic,  // Redis 7.0 and Valkey know it.
  newest,   // The newest Redis does.
  modules,  // Redis needs a module for it.
};

// It may ask for more than the effect needs, but never for less.
StreamDialect dialect_of(const CommandTable& commands, Args effect);

}  // namespace inlay::detail
