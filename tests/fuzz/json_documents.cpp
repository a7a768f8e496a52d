// The parsers of JSON documents and of their paths.

#include <cstdint>

#include "storage/types/json/json_edit.hpp"
#include "storage/types/json/json_parser.hpp"
#include "storage/types/json/json_writer.hpp"
#include "tests/fuzz/target.hpp"

namespace inlay::fuzz {
namespace {

using namespace detail;

constexpr std::size_t kMostDocumentBytes = 1 << 20;
constexpr std::string_view kSampleDocument =
    R"({"a":[1,2.5,[{"a":"a string on the heap"}],null],"b":{"a":true,"é":"\u00e9\n"},"c":-0})";

void require_reads_back(JsonDocument& document) {
  const std::string text = json_text(document.root());
  require(json_text(parse_json(text, document.heap(), SIZE_MAX)->root()) == text,
          "a document's text reads back");
  require(document.memory().used() == document.root().memory_usage(), "its memory is counted");
}

// The first byte chooses a change to make to the matches.
void change_matches(char choice, std::string_view path_text, JsonDocument& document) {
  const JsonPath path(path_text, document.heap());
  const Owned<JsonDocument> items[] = {parse_json(R"({"a":null,"z":[1]})", document.heap(), 1000)};
  JsonLimits limits{.document_bytes = kMostDocumentBytes, .work = WorkLimit(100'000)};
  if (choice % 4 == 0) {
    const auto is_array = [](const JsonValue& value) { return value.is(JsonValue::Kind::array); };
    JsonEdit edit(document, path.segments, limits, is_array);
    return edit.insert(items, [](const JsonValue& array) { return array.size() / 2; });
  }
  JsonEdit edit(document, path.segments, limits);
  if (choice % 4 == 1) return edit.merge(items[0]->root());
  choice % 4 == 2 || path.is_root() ? edit.set(items[0]->root()) : edit.erase();
}

// A path on the first line, and a document after it.
void run_json_path(std::string_view input) {
  const std::string_view line = take_until(input, '\n');
  if (line.empty()) return;
  // An exact copy lets the sanitizer see a read past its end.
  const std::vector<char> path(line.begin() + 1, line.end());
  Heap heap;
  Owned<JsonDocument> document;
  try {
    document = parse_json(input, heap, kMostDocumentBytes);
  } catch (const JsonError&) {
    document = parse_json(kSampleDocument, heap, kMostDocumentBytes);
  }
  const std::string before = json_text(document->root());
  try {
    change_matches(line[0], {path.data(), path.size()}, *document);
  } catch (const JsonError&) {
    require(json_text(document->root()) == before, "a change that fails changes nothing");
  }
  require_reads_back(*document);
  document.reset();
  require(heap.used() == 0, "all is freed");
}

Corpus json_path_corpus() {
  Corpus corpus{.dictionary = {"$",   "..",  "[*]",  "[?(",  ")]", "@.",      "==",   "!=",
                               "<=",  "=~",  "&&",   "||",   "::", "true",    "null", "1e5",
                               "\\u", "\\w", "(?i)", "{2,}", "[^", "\\ud83d", "\":[", "\":{"}};
  for (const char* path :
       {"0$..*", "1$..a", "2.b['a',\"\\u00e9\"]", "3$.a[-1,0:3:2]", "3a[2][0].a",
        "0$[?(@.a == true || (@[0] < $.c && @..a))]", "1$..[?@ =~ '(?i)^(a|b)+ [r-t]\\w{2,9}']"}) {
    corpus.seeds.push_back(std::string(path) + '\n' + std::string(kSampleDocument));
  }
  return corpus;
}

}  // namespace

Target json_path_target() { return {"json-path", run_json_path, json_path_corpus}; }

}  // namespace inlay::fuzz
