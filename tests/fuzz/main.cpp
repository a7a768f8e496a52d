// inlay-fuzz                          lists the targets
// inlay-fuzz --seed TARGET FOLDER     writes FOLDER/dictionary, and the seeds in FOLDER/corpus
// inlay-fuzz --run=TARGET [libFuzzer's arguments]

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/fuzz/target.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace inlay::fuzz {
namespace {

// libFuzzer's callbacks carry no context.
Target& chosen() {
  static Target target{};
  return target;
}

std::vector<Target> all_targets() {
  std::vector<Target> targets = parser_targets();
  for (const Target& target : lua_targets()) targets.push_back(target);
  targets.push_back(json_path_target());
  targets.push_back(command_target());
  targets.push_back(url_target());
  targets.push_back(replication_target());
  return targets;
}

Target find_target(std::string_view name) {
  for (const Target& target : all_targets()) {
    if (target.name == name) return target;
  }
  fmt::print(stderr, "There is no fuzz target '{}'.\n", name);
  std::exit(2);
}

void write_corpus(const Corpus& corpus, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder / "corpus");
  for (std::size_t i = 0; i < corpus.seeds.size(); ++i) {
    std::ofstream(folder / "corpus" / fmt::format("seed-{}", i)) << corpus.seeds[i];
  }
  std::ofstream dictionary(folder / "dictionary");
  for (const std::string& arg : corpus.dictionary) {
    dictionary << '"';
    for (const unsigned char byte : arg) dictionary << fmt::format("\\x{:02x}", byte);
    dictionary << "\"\n";
  }
}

void start(const Texts& arguments) {
  constexpr std::string_view kRun = "--run=";
  if (!arguments.empty() && arguments[0].starts_with(kRun)) {
    chosen() = find_target(arguments[0].substr(kRun.size()));
    return;
  }
  if (arguments.size() == 3 && arguments[0] == "--seed") {
    write_corpus(find_target(arguments[1]).corpus(), arguments[2]);
  } else {
    for (const Target& target : all_targets()) fmt::print("{}\n", target.name);
  }
  std::exit(0);
}

}  // namespace

void require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "This does not hold: {}\n", claim);
  std::abort();
}

std::string_view take_until(std::string_view& input, char separator) {
  const std::string_view part = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

}  // namespace inlay::fuzz

extern "C" {

int LLVMFuzzerInitialize(const int* count, char*** args) {
  inlay::fuzz::start({*args + 1, *args + *count});
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  inlay::fuzz::chosen().run({reinterpret_cast<const char*>(data), size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                    unsigned seed) {
  const auto mutate = inlay::fuzz::chosen().mutate;
  if (mutate == nullptr || seed % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string input(data, data + size);
  mutate(input, seed);
  input.resize(std::min(input.size(), most));
  std::ranges::copy(input, data);
  return input.size();
}
}
// NOLINTEND(readability-identifier-naming)
