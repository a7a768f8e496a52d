#include "server/features/versions/reply_tree.hpp"

#include "protocol/number.hpp"
#include "protocol/resp_writer.hpp"

namespace inlay::detail {

void ReplyNode::write(ReplyWriter& out) const {
  switch (kind) {
    case Kind::status: return out.status(text);
    case Kind::error: return out.error(text);
    case Kind::integer: return out.integer(number);
    case Kind::bulk: return out.bulk(text);
    case Kind::null: return out.null();
    case Kind::null_array: return out.null_array();
    case Kind::boolean: return out.boolean(number != 0);
    case Kind::real:
    case Kind::printed_real: return out.real_text(text);
    case Kind::big_number: return out.big_number(text);
    case Kind::verbatim: return out.verbatim(text);
    case Kind::array: out.array(items.size()); break;
    case Kind::map: out.map(items.size() / 2); break;
    case Kind::set: out.set(items.size()); break;
    case Kind::push: out.push(items.size()); break;
  }
  for (const ReplyNode& item : items) item.write(out);
}

void ReplyTree::real(double value) { add(Kind::real, NumberText(value)); }

void ReplyTree::rewind(Level /*level*/) noexcept {
  replies_.clear();
  open_.clear();
  size_ = 0;
}

void ReplyTree::aggregate(Aggregate kind, std::size_t size) {
  ReplyNode& node = add(kind == Aggregate::map    ? Kind::map
                        : kind == Aggregate::set  ? Kind::set
                        : kind == Aggregate::push ? Kind::push
                                                  : Kind::array);
  if (size > 0) open_.push_back({&node.items, kind == Aggregate::map ? 2 * size : size});
}

// Only the innermost open aggregate grows, so the pointers to the others stay valid.
ReplyNode& ReplyTree::add(Kind kind, std::string_view text) {
  size_ += sizeof(ReplyNode) + text.size();
  if (size_ > limit_) throw ReplyTooLarge();
  std::vector<ReplyNode>& items = open_.empty() ? replies_ : *open_.back().items;
  if (!open_.empty() && --open_.back().missing == 0) open_.pop_back();
  return items.emplace_back(ReplyNode{.kind = kind, .text = std::string(text)});
}

}  // namespace inlay::detail
