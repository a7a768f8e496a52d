#include "server/commands/server/syntax.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "protocol/args.hpp"

namespace inlay::detail {
namespace {

using Kind = SyntaxNode::Kind;
using Nodes = std::vector<SyntaxNode>;

bool is_plain(const SyntaxNode& node) { return !node.optional && !node.multiple; }

SyntaxNode leaf_node(std::string_view arg) {
  if (to_upper(arg) != arg) return {.name = std::string(arg)};
  return {.kind = Kind::keyword, .name = to_lower(arg), .token = arg};
}

// Makes one argument of a keyword and the value or choice after it.
Nodes join_keywords(Nodes nodes) {
  Nodes joined;
  for (SyntaxNode& node : nodes) {
    if (!joined.empty() && joined.back().kind == Kind::keyword && is_plain(joined.back()) &&
        node.token.empty() && !node.optional) {
      node.token = joined.back().token;
      joined.pop_back();
    }
    joined.push_back(std::move(node));
  }
  return joined;
}

SyntaxNode combine(Kind kind, Nodes nodes) {
  if (nodes.empty()) throw std::invalid_argument("empty brackets in a command's syntax");
  if (nodes.size() == 1) return std::move(nodes.front());
  std::string name = nodes[0].name + (kind == Kind::choice ? "-or-" : "-") + nodes[1].name;
  return {.kind = kind, .name = std::move(name), .children = std::move(nodes)};
}

SyntaxNode one_node(Nodes nodes) {
  return combine(Kind::sequence, join_keywords(std::move(nodes)));
}

// Adds "[repeated ...]", and merges it with the same arguments if they come just before it.
void add_repetition(Nodes& nodes, Nodes repeated) {
  const bool follows_itself = repeated.size() <= nodes.size() &&
                              std::equal(repeated.rbegin(), repeated.rend(), nodes.rbegin());
  if (follows_itself) nodes.resize(nodes.size() - repeated.size());
  SyntaxNode node = one_node(std::move(repeated));
  node.optional = !follows_itself;
  node.multiple = true;
  node.token_repeats = !node.token.empty();
  nodes.push_back(std::move(node));
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  // Up to the bracket `closer`, or if that is empty, to the end. A choice gives one node.
  Nodes group(std::string_view closer, bool& repeats) {
    Nodes choices;
    Nodes nodes;
    for (std::string_view arg = next(); arg != closer; arg = next()) {
      if (arg.empty() || arg == "]" || arg == ">") {
        throw std::invalid_argument("unmatched bracket in a command's syntax");
      }
      if (arg == "|") {
        choices.push_back(one_node(std::exchange(nodes, {})));
      } else if (arg == "...") {
        repeats = true;
      } else if (arg == "[" || arg == "<") {
        add_bracket(nodes, arg == "[");
      } else {
        nodes.push_back(leaf_node(arg));
      }
    }
    if (choices.empty()) return nodes;
    choices.push_back(one_node(std::move(nodes)));
    return {combine(Kind::choice, std::move(choices))};
  }

 private:
  void add_bracket(Nodes& nodes, bool optional) {
    bool repeats = false;
    Nodes inner = group(optional ? "]" : ">", repeats);
    if (repeats) return add_repetition(nodes, std::move(inner));
    nodes.push_back(one_node(std::move(inner)));
    nodes.back().optional |= optional;
  }

  std::string_view next() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    const std::string_view arg =
        rest_.substr(0, std::max<std::size_t>(rest_.find_first_of(" []<>|"), 1));
    rest_.remove_prefix(arg.size());
    return arg;
  }

  std::string_view rest_;
};

}  // namespace

std::vector<SyntaxNode> parse_syntax(std::string_view syntax) {
  bool repeats = false;
  return join_keywords(Parser(syntax).group("", repeats));
}

}  // namespace inlay::detail
