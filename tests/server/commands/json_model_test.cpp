// Random commands on a document, against a model that copies where the server edits in place.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "server/core/engine.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

struct Model {
  enum class Kind : std::uint8_t { null, number, string, array, object };

  Kind kind = Kind::null;
  std::int64_t number = 0;
  std::string string;
  std::string name;  // As a member.
  std::vector<Model> children;

  std::size_t find(const std::string& wanted) const {
    return std::ranges::find(children, wanted, &Model::name) - children.begin();
  }
  void erase(std::size_t position) {
    if (kind == Kind::object) std::swap(children[position], children.back());
    children.erase(kind == Kind::object ? children.end() - 1 : children.begin() + position);
  }
  void assign(Model value) {
    value.name = name;
    *this = std::move(value);
  }
  void merge(const Model& patch) {
    if (patch.kind != Kind::object) return assign(patch);
    if (kind != Kind::object) assign({.kind = Kind::object});
    for (const Model& member : patch.children) {
      const std::size_t at = find(member.name);
      if (member.kind == Kind::null) {
        if (at < children.size()) erase(at);
        continue;
      }
      if (at == children.size()) children.push_back({.name = member.name});
      children[at].merge(member);
    }
  }
  std::string text() const {
    if (kind == Kind::null) return "null";
    if (kind == Kind::number) return std::to_string(number);
    if (kind == Kind::string) return '"' + string + '"';
    std::string inner;
    for (const Model& child : children) {
      if (!inner.empty()) inner += ',';
      inner += (kind == Kind::object ? '"' + child.name + "\":" : "") + child.text();
    }
    return kind == Kind::array ? '[' + inner + ']' : '{' + inner + '}';
  }
};

using Kind = Model::Kind;
// The positions that lead from the root to a value.
using Place = std::vector<std::size_t>;

struct Step {
  std::string text;
  bool is_recursive = false;
  std::function<bool(const Model& parent, std::size_t position)> takes;
};

class JsonModelTest : public CommandTest {
 protected:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  // Mostly one of a few, so that paths match, and at times enough for an object to get an index.
  std::string name() {
    const std::size_t number = below(below(3) == 0 ? 60 : 3);
    return fmt::format("{}{}", number % 5 == 2 ? "a_name_on_the_heap_" : "k", number);
  }

  Model value(int depth) {
    Model made{.kind = static_cast<Kind>(depth > 0 && below(4) > 0 ? 3 + below(2) : below(3)),
               .number = static_cast<std::int64_t>(below(9)),
               .string = std::string(below(20), 's')};
    const bool is_wide = below(8) == 0;
    for (std::size_t left = below(is_wide ? 90 : 5); made.kind >= Kind::array && left > 0; --left) {
      Model child = value(is_wide ? 0 : depth - 1);
      child.name = name();
      if (made.find(child.name) == made.children.size()) made.children.push_back(child);
    }
    return made;
  }

  Step step() {
    const bool is_recursive = below(4) == 0;
    const std::string start = is_recursive ? ".." : "";
    const std::string wanted = name();
    const std::size_t n = below(4);
    const auto is_array = [](const Model& parent) { return parent.kind == Kind::array; };
    switch (below(6)) {
      case 0: return {start + "[*]", is_recursive, [](const Model&, std::size_t) { return true; }};
      case 1:
        return {fmt::format("{}[-{}]", start, n + 1), is_recursive, [=](const Model& p, auto i) {
                  return is_array(p) && i + n + 1 == p.children.size();
                }};
      case 2:
        return {fmt::format("{}[{}::2]", start, n), is_recursive,
                [=](const Model& p, auto i) { return is_array(p) && i >= n && (i - n) % 2 == 0; }};
      case 3:
        return {fmt::format("{}[?(@>{})]", start, n), is_recursive, [=](const Model& p, auto i) {
                  const Model& child = p.children[i];
                  return child.kind == Kind::number && std::cmp_greater(child.number, n);
                }};
      default:
        return {(is_recursive ? ".." : ".") + wanted, is_recursive, [=](const Model& p, auto i) {
                  return p.kind == Kind::object && p.children[i].name == wanted;
                }};
    }
  }

  Model& at(const Place& place) {
    Model* found = &root_;
    for (const std::size_t position : place) found = &found->children[position];
    return *found;
  }

  void follow(const Step& step, const Place& from, std::vector<Place>& found) {
    const auto child = [&](std::size_t position) {
      Place place = from;
      place.push_back(position);
      return place;
    };
    const Model& parent = at(from);
    for (std::size_t i = 0; i < parent.children.size(); ++i) {
      if (step.takes(parent, i)) found.push_back(child(i));
    }
    for (std::size_t i = 0; step.is_recursive && i < parent.children.size(); ++i) {
      follow(step, child(i), found);
    }
  }

  // Runs one command on the server and on the model.
  void act() {
    std::string path = "$";
    std::vector<Place> matches = {{}};
    for (std::size_t left = 1 + below(2); left > 0; --left) {
      const Step next = step();
      path += next.text;
      std::vector<Place> found;
      for (const Place& place : matches) follow(next, place, found);
      matches = found;
    }
    Model selected{.kind = Kind::array};
    for (const Place& place : matches) selected.children.push_back(at(place));
    ASSERT_EQ(run("JSON.GET", "d", path).string(), selected.text()) << path;
    if (matches.empty()) return;
    ++changes_;

    // In this order a change leaves the places that are still to come as they are.
    const std::set<Place, std::greater<>> places(matches.begin(), matches.end());
    const auto change = [&](Kind kind, const std::function<void(Model&)>& edit) {
      for (const Place& place : places) {
        if (kind == Kind::null || at(place).kind == kind) edit(at(place));
      }
    };
    const Model argument = value(2);
    switch (below(9)) {
      case 0:
        run("JSON.SET", "d", path, argument.text());
        return change(Kind::null, [&](Model& old) { old.assign(argument); });
      case 1: {
        run("JSON.MERGE", "d", path, argument.text());
        // Where one match lies in another, the outer one's result counts.
        const Model before = root_;
        for (const Place& place : places) {
          const Model* old = &before;
          for (const std::size_t position : place) old = &old->children[position];
          at(place).assign(*old);
          at(place).merge(argument);
        }
        return;
      }
      case 2:
        run("JSON.DEL", "d", path);
        for (const Place& place : places) at({place.begin(), place.end() - 1}).erase(place.back());
        return;
      case 3:
        run("JSON.NUMINCRBY", "d", path, 1);
        return change(Kind::number, [](Model& old) { ++old.number; });
      case 4:
        run("JSON.STRAPPEND", "d", path, "\"more\"");
        return change(Kind::string, [](Model& old) { old.string += "more"; });
      case 5:
        run("JSON.ARRINSERT", "d", path, 0, argument.text(), argument.text());
        return change(Kind::array,
                      [&](Model& old) { old.children.insert(old.children.begin(), 2, argument); });
      case 6:
        run("JSON.ARRPOP", "d", path, 0);
        return change(Kind::array, [](Model& old) {
          if (!old.children.empty()) old.erase(0);
        });
      case 7:
        run("JSON.ARRTRIM", "d", path, 1, 2);
        return change(Kind::array, [](Model& old) {
          old.children.resize(std::min<std::size_t>(old.children.size(), 3));
          if (!old.children.empty()) old.erase(0);
        });
      default: {
        Model member = argument;
        member.name = name();
        run("JSON.SET", "d", "$." + member.name, member.text());
        const std::size_t position = root_.find(member.name);
        root_.children.resize(std::max(root_.children.size(), position + 1));
        root_.children[position] = member;
      }
    }
  }

  std::size_t heap_used() {
    const detail::CommandScope scope(engine());
    engine().keyspace().reclaim_all();
    return engine().heap().used();
  }

  std::mt19937_64 random_{16};
  Model root_;
  std::size_t changes_ = 0;
};

TEST_F(JsonModelTest, EveryCommandLeavesTheModelsDocumentAndAnExactCountOfMemory) {
  given("SET other v");
  const std::size_t used_before = heap_used();
  for (int round = 0; round < 120; ++round) {
    do {
      root_ = value(4);
    } while (root_.kind != Kind::object || root_.children.empty());
    run("JSON.SET", "d", "$", root_.text());
    const auto overhead = [&] {
      return std::pair(
          static_cast<std::int64_t>(heap_used()) - run("MEMORY", "USAGE", "d").integer(),
          run("MEMORY", "USAGE", "d").integer() - run("JSON.DEBUG", "MEMORY", "d").integer());
    };
    const auto first_overhead = overhead();
    for (int i = 0; i < 25; ++i) {
      ASSERT_NO_FATAL_FAILURE(act());
      if (root_.children.empty()) break;
      ASSERT_EQ(run("JSON.GET", "d").string(), root_.text()) << "round " << round;
      ASSERT_EQ(overhead(), first_overhead);
    }
    check("DEL d", root_.children.empty() ? "0" : "1");
    ASSERT_EQ(heap_used(), used_before);
  }
  EXPECT_GT(changes_, 500U);
}

TEST_F(JsonModelTest, ALargeObjectFindsItsMembersAsTheyComeAndGo) {
  root_ = {.kind = Kind::object, .children = {{.name = "stays"}}};
  run("JSON.SET", "d", "$", root_.text());
  for (int i = 0; i < 6000; ++i) {
    const std::string member = fmt::format("m{}", below(300));
    const std::size_t position = root_.find(member);
    const bool is_there = position < root_.children.size();
    // It fills and empties by turns.
    if ((below(20) == 0) == (i / 1000 % 2 == 0)) {
      ASSERT_EQ(run("JSON.DEL", "d", member).integer(), is_there ? 1 : 0);
      if (is_there) root_.erase(position);
    } else {
      ASSERT_EQ(run("JSON.SET", "d", member, "null", "NX").is_nil(), is_there);
      if (!is_there) root_.children.push_back({.name = member});
    }
  }
  EXPECT_EQ(run("JSON.GET", "d").string(), root_.text());
}

}  // namespace
}  // namespace inlay::test
