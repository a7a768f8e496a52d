#pragma once

// The kinds of value that directives take, as building blocks for the table.

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "server/config/directive.hpp"

namespace inlay::detail::codec {

constexpr std::int64_t kMebibyte = 1 << 20;
constexpr std::int64_t kInt32Max = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kInt64Max = std::numeric_limits<std::int64_t>::max();

// Each throws ConfigError.
bool read_flag(std::string_view arg);
std::int64_t read_integer(std::string_view arg, std::int64_t min, std::int64_t max);
// With a unit: k, m and g count in thousands, and kb, mb and gb in 1024s.
std::int64_t read_bytes(std::string_view arg, std::int64_t min = 0, std::int64_t max = kInt64Max);
// The position of `arg` among `choices`, which are separated by '|'.
std::size_t read_choice(std::string_view arg, std::string_view choices);
std::string read_path(const std::string& arg);
std::string read_file_name(const std::string& arg);

// Runs `read`, and replaces the text of any ConfigError with `cause`.
template <class Read>
auto with_error_text(const char* cause, Read read) {
  try {
    return read();
  } catch (const ConfigError&) {
    throw ConfigError(cause);
  }
}

constexpr std::string_view print_flag(bool value) { return value ? "yes" : "no"; }
std::string print_choice(std::size_t position, std::string_view choices);
// One line that `split_args` reads back, with quotes only where they are needed.
std::string print_args(Codec::ArgList args);

// `Member` belongs to Config, to its PackLimits or to a feature's own settings.
template <class Value, class Owner, class AnyConfig>
auto& field(Value Owner::* member, AnyConfig& config) {
  if constexpr (std::is_same_v<Owner, Config>) {
    return config.*member;
  } else if constexpr (std::is_same_v<Owner, PackLimits>) {
    return config.pack.*member;
  } else if constexpr (std::is_const_v<AnyConfig>) {
    return config.template get<Owner>().*member;
  } else {
    return config.template edit<Owner>().*member;
  }
}

template <auto Member>
using FieldType = std::remove_reference_t<decltype(field(Member, std::declval<Config&>()))>;

// Prints an integer field, or a duration field as a count of its own unit.
template <auto Member>
std::string print_number(const Directive&, const Config& config) {
  return std::to_string(field(Member, config) / FieldType<Member>(1));
}

template <auto Member, std::int64_t Min = 0, std::int64_t Max = kInt64Max>
constexpr Codec integer(std::string_view syntax = "n") {
  return {syntax,
          [](const Directive&, Codec::ArgList args, Config& config) {
            field(Member, config) = FieldType<Member>(read_integer(args[0], Min, Max));
          },
          print_number<Member>};
}

template <auto Member, std::int64_t Min = 0, std::int64_t Max = kInt64Max>
constexpr Codec bytes() {
  return {"bytes",
          [](const Directive&, Codec::ArgList args, Config& config) {
            field(Member, config) = read_bytes(args[0], Min, Max);
          },
          print_number<Member>};
}

template <auto Member>
constexpr Codec flag() {
  return {"yes|no",
          [](const Directive&, Codec::ArgList args, Config& config) {
            field(Member, config) = read_flag(args[0]);
          },
          [](const Directive&, const Config& config) {
            return std::string(print_flag(field(Member, config)));
          }};
}

// `choices` are in the order of the field's enumerators.
template <auto Member>
constexpr Codec choice(std::string_view choices) {
  return {choices,
          [](const Directive& self, Codec::ArgList args, Config& config) {
            field(Member, config) =
                static_cast<FieldType<Member>>(read_choice(args[0], self.codec.syntax));
          },
          [](const Directive& self, const Config& config) {
            return print_choice(static_cast<std::size_t>(field(Member, config)), self.codec.syntax);
          }};
}

// `Read` checks the argument, and returns the value to store.
template <auto Member, auto Read = std::identity{}>
constexpr Codec text(std::string_view syntax) {
  return {syntax,
          [](const Directive&, Codec::ArgList args, Config& config) {
            field(Member, config) = Read(args[0]);
          },
          [](const Directive&, const Config& config) { return field(Member, config); }};
}

template <auto Member>
constexpr Codec path() {
  return text<Member, read_path>("path");
}

template <auto Member>
constexpr Codec file_name() {
  return text<Member, read_file_name>("name");
}

template <auto Member>
constexpr Codec arg_list(std::string_view syntax) {
  return {syntax,
          [](const Directive&, Codec::ArgList args, Config& config) {
            auto& list = field(Member, config);
            list.clear();
            for (const std::string& arg : args) list.push_back(read_path(arg));
          },
          [](const Directive&, const Config& config) { return print_args(field(Member, config)); },
          true};
}

}  // namespace inlay::detail::codec
