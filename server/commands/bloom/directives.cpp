#include <algorithm>

#include "server/commands/bloom/commands.hpp"
#include "server/config/codecs.hpp"

namespace inlay::detail {
namespace {

void parse_error_rate(const Directive&, Codec::ArgList args, Config& config) {
  const double rate = parse_double(args[0]).value_or(0);
  if (rate <= 0 || rate >= 1) throw ConfigError("argument must be a number above 0 and below 1");
  config.edit<BloomSettings>().error_rate = std::min(rate, BloomChain::kMaxErrorRate);
}

std::string print_error_rate(const Directive&, const Config& config) {
  return std::string(NumberText(config.get<BloomSettings>().error_rate).view());
}

}  // namespace

void add_bloom_directives(DirectiveTable& table) {
  using namespace codec;
  static constexpr Directive kRows[] = {
      {"bf-error-rate",
       {.syntax = "rate", .parse = parse_error_rate, .print = print_error_rate},
       "The false-positive rate of a Bloom filter that is made without one."},
      {"bf-initial-size", integer<&BloomSettings::capacity, 1, kMebibyte>(),
       "The capacity of a Bloom filter that is made without one."},
      {"bf-expansion-factor", integer<&BloomSettings::expansion, 0, BloomChain::kMaxExpansion>(),
       "How many times larger each sub-filter is than the last. 0 makes filters that do not "
       "scale."},
  };
  table.effective.push_back({"Bloom filters", kRows});
}

}  // namespace inlay::detail
