#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace inlay::detail {

struct SharedBytes;

enum class Protocol : std::uint8_t { resp2 = 2, resp3 = 3 };

enum class Aggregate : std::uint8_t { array, map, set, push };

// Where a reply goes. Handlers describe it in RESP3's terms; this class lowers it for RESP2, and a
// subclass turns the result into bytes, a Lua value or a `Reply`. An aggregate is its size followed
// by exactly that many elements (twice as many for a map). Used by one thread at a time.
class ReplyWriter {
 public:
  ReplyWriter() = default;
  ReplyWriter(const ReplyWriter&) = delete;
  ReplyWriter& operator=(const ReplyWriter&) = delete;
  virtual ~ReplyWriter() = default;

  Protocol protocol() const { return protocol_; }
  bool resp3() const { return protocol_ == Protocol::resp3; }
  void set_protocol(Protocol protocol) { protocol_ = protocol; }

  // In a status or an error, line breaks become spaces. An error starts with its code: "ERR ...".
  virtual void status(std::string_view text) = 0;
  virtual void error(std::string_view text) = 0;
  virtual void integer(std::int64_t value) = 0;
  virtual void bulk(std::string_view bytes) = 0;
  // As `bulk`, but a writer may keep a reference in place of a copy.
  virtual void shared_bulk(const SharedBytes& bytes);
  virtual void null() = 0;
  virtual void null_array() = 0;

  virtual void ok() { status("OK"); }
  void count(std::size_t value) { integer(static_cast<std::int64_t>(value)); }
  void array(std::size_t size) { aggregate(Aggregate::array, size); }
  void set(std::size_t size) { aggregate(resp3() ? Aggregate::set : Aggregate::array, size); }
  void push(std::size_t size) { aggregate(resp3() ? Aggregate::push : Aggregate::array, size); }
  void map(std::size_t pairs) { resp3() ? aggregate(Aggregate::map, pairs) : array(2 * pairs); }
  void boolean(bool value) { resp3() ? resp3_boolean(value) : integer(value ? 1 : 0); }
  void big_number(std::string_view digits) { resp3() ? resp3_big_number(digits) : bulk(digits); }
  void verbatim(std::string_view text, std::string_view format = "txt") {
    resp3() ? resp3_verbatim(text, format) : bulk(text);
  }
  virtual void real(double value);
  // A double that the command has printed in a way of its own.
  void real_text(std::string_view text) { resp3() ? resp3_double(text) : bulk(text); }

  // An array of bulk strings.
  template <class Range>
  void bulks(const Range& items) {
    array(items.size());
    for (const auto& item : items) bulk(item);
  }
  template <class Optional>
  void bulk_or_null(const Optional& bytes) {
    bytes ? bulk(*bytes) : null();
  }

  // A reply that fails halfway is taken back: `begin_reply` is called before each top-level reply,
  // and `discard_reply` drops all that was written since. Throwing from a write fails the command.
  void begin_reply() noexcept { mark(level_); }
  void discard_reply() noexcept { rewind(level_); }
  // The bytes of the top-level reply so far. Zero for a writer that makes no bytes.
  virtual std::size_t reply_size() const noexcept { return 0; }

  // While it lives, those two reach only the next element of an aggregate. So a command inside EXEC
  // can fail at any point without harm to the replies around its own. It does not nest.
  class Element {
   public:
    explicit Element(ReplyWriter& writer) noexcept : writer_(writer) {
      writer.mark(writer.level_ = Level::element);
    }
    Element(const Element&) = delete;
    Element& operator=(const Element&) = delete;
    ~Element() { writer_.level_ = Level::reply; }

   private:
    ReplyWriter& writer_;
  };

 protected:
  enum class Level : std::uint8_t { reply, element };

  // Notes where a reply or an element starts, and goes back there.
  virtual void mark(Level level) noexcept = 0;
  virtual void rewind(Level level) noexcept = 0;
  virtual void aggregate(Aggregate kind, std::size_t size) = 0;
  virtual void resp3_boolean(bool value) = 0;
  virtual void resp3_double(std::string_view text) = 0;
  virtual void resp3_big_number(std::string_view digits) = 0;
  virtual void resp3_verbatim(std::string_view text, std::string_view format) = 0;

 private:
  Protocol protocol_ = Protocol::resp2;
  Level level_ = Level::reply;
};

}  // namespace inlay::detail
