#pragma once

// What a fuzz target is. No input may make one reach a real file, port or host, or run for ever.
// Used by libFuzzer's one thread.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::fuzz {

using Texts = std::vector<std::string>;

struct Corpus {
  Texts seeds;
  Texts dictionary;
};

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  Corpus (*corpus)();
  // Changes an input in a way that follows its grammar. libFuzzer's own changes are made too.
  void (*mutate)(std::string& input, std::uint64_t seed) = nullptr;
};

// Ends the program, so that libFuzzer keeps the input, unless the claim holds.
void require(bool holds, std::string_view claim);

// The bytes up to the first `separator`, which are taken off `input` along with it.
std::string_view take_until(std::string_view& input, char separator);

std::vector<Target> parser_targets();
std::vector<Target> lua_targets();
Target command_target();
Target json_path_target();
Target url_target();
Target replication_target();

}  // namespace inlay::fuzz
