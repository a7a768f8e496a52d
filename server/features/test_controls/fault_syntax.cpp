#include "server/features/test_controls/fault_syntax.hpp"

#include "protocol/number.hpp"

namespace inlay {

std::string_view to_string(Fault::Kind kind) {
  switch (kind) {
    case Fault::Kind::error: break;
    case Fault::Kind::delay: return "DELAY";
    case Fault::Kind::disconnect: return "DISCONNECT";
    case Fault::Kind::drop_reply: return "DROPREPLY";
    case Fault::Kind::delay_reply: return "DELAYREPLY";
    case Fault::Kind::cut_reply: return "CUTREPLY";
    case Fault::Kind::black_hole: return "BLACKHOLE";
  }
  return "ERROR";
}

namespace detail {
namespace {

// In a Fault an empty filter matches everything, which is not what an empty argument asks for.
std::string_view to_filter(std::string_view arg) {
  if (arg.empty()) fail("ERR a filter cannot be empty");
  return arg;
}

Fault parse_kind(ArgReader& args) {
  Fault fault;
  const auto accept = [&](Fault::Kind kind, std::size_t values) {
    fault.kind = kind;
    return args.accept(to_string(kind), values);
  };
  using enum Fault::Kind;
  if (accept(error, 1)) {
    fault.text = args.next();
  } else if (accept(delay, 1) || accept(delay_reply, 1)) {
    fault.delay = to_millis(args.next());
  } else if (accept(cut_reply, 1)) {
    fault.bytes = to_count(args.next());
  } else if (!accept(disconnect, 0) && !accept(drop_reply, 0) && !accept(black_hole, 0)) {
    fail(
        "ERR a fault is ERROR text, DELAY ms, DISCONNECT, BLACKHOLE, DELAYREPLY ms, DROPREPLY or "
        "CUTREPLY bytes");
  }
  return fault;
}

}  // namespace

Millis to_millis(std::string_view arg) {
  return Millis(to_integer_in(arg, 0, INT64_MAX, kErrNotPositive));
}

FaultRequest parse_fault(ArgReader args) {
  FaultRequest request{parse_kind(args)};
  Fault& fault = request.fault;
  for (SingleOptions options(args); args;) {
    if (options.accept("COMMAND")) {
      fault.command = to_filter(args.next());
    } else if (options.accept("KEY")) {
      fault.key = to_filter(args.next());
    } else if (options.accept("CLIENT")) {
      fault.client = to_filter(args.next());
    } else if (options.accept("INSCRIPT", 0)) {
      fault.in_script = true;
    } else if (options.accept("AFTER")) {
      fault.after = to_count(args.next());
    } else if (options.accept("TIMES")) {
      fault.times = to_count(args.next());
    } else if (options.accept("PROBABILITY")) {
      fault.probability = to_double(args.next());
    } else if (options.accept("JITTER")) {
      fault.jitter = to_millis(args.next());
    } else if (options.accept("SEED")) {
      fault.seed = static_cast<std::uint64_t>(to_integer(args.next()));
    } else if (options.accept("WITHID", 0)) {
      request.with_id = true;
    } else {
      fail("ERR syntax error at '" + std::string(args.next()) + "'");
    }
  }
  return request;
}

std::vector<std::string> args_of(const Fault& fault) {
  using enum Fault::Kind;
  std::vector<std::string> args{std::string(to_string(fault.kind))};
  if (fault.kind == error) args.push_back(fault.text);
  if (fault.kind == cut_reply) args.push_back(std::to_string(fault.bytes));
  if (fault.kind == delay || fault.kind == delay_reply) {
    args.push_back(std::to_string(fault.delay.count()));
  }
  const auto add = [&](const char* keyword, std::string_view value) {
    if (!value.empty()) args.insert(args.end(), {keyword, std::string(value)});
  };
  add("COMMAND", fault.command);
  add("KEY", fault.key);
  add("CLIENT", fault.client);
  if (fault.in_script) args.emplace_back("INSCRIPT");
  if (fault.after > 0) add("AFTER", std::to_string(fault.after));
  if (fault.times) add("TIMES", std::to_string(*fault.times));
  if (fault.probability < 1) add("PROBABILITY", NumberText(fault.probability).view());
  if (fault.jitter > Millis(0)) add("JITTER", std::to_string(fault.jitter.count()));
  if (fault.seed) add("SEED", std::to_string(static_cast<std::int64_t>(*fault.seed)));
  return args;
}

}  // namespace detail
}  // namespace inlay
