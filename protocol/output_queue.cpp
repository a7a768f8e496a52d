#include "protocol/output_queue.hpp"

#include <algorithm>

namespace inlay::detail {

void OutputQueue::reserve_shared() {
  if (pieces_.size() == pieces_.capacity()) pieces_.reserve(2 * pieces_.size() + 1);
}

void OutputQueue::append(SharedBytes bytes) {
  pieces_.push_back({copied_consumed_ + copied_.size(), std::move(bytes)});
  shared_size_ += pieces_.back().bytes.view.size();
}

void OutputQueue::truncate(std::size_t size) noexcept {
  while (shared_size_ > 0 && pieces_.back().position - copied_consumed_ + shared_size_ > size) {
    shared_size_ -= pieces_.back().bytes.view.size();
    pieces_.pop_back();
  }
  copied_.truncate(size - shared_size_);
}

std::size_t OutputQueue::front(std::span<std::string_view> runs) const {
  std::size_t count = 0;
  const auto add = [&](std::string_view run) {
    if (!run.empty() && count < runs.size()) runs[count++] = run;
  };
  std::size_t from = 0;
  for (const Piece& piece : std::span(pieces_).subspan(pieces_consumed_)) {
    if (count == runs.size()) break;
    const std::size_t to = piece.position - copied_consumed_;
    add(copied_.view().substr(from, to - from));
    add(piece.bytes.view);
    from = to;
  }
  add(copied_.view().substr(from));
  return count;
}

bool OutputQueue::starts_with_piece() const {
  return shared_size_ > 0 && pieces_[pieces_consumed_].position == copied_consumed_;
}

std::string_view OutputQueue::first_run() const {
  std::string_view run;
  front({&run, 1});
  return run;
}

void OutputQueue::consume(std::size_t size) noexcept {
  while (size > 0) {
    const std::size_t part = std::min(size, first_run().size());
    size -= part;
    if (!starts_with_piece()) {
      copied_.consume(part);
      copied_consumed_ += part;
      continue;
    }
    SharedBytes& bytes = pieces_[pieces_consumed_].bytes;
    bytes.view.remove_prefix(part);
    shared_size_ -= part;
    if (!bytes.view.empty()) continue;
    bytes.owner.reset();
    ++pieces_consumed_;
  }
}

void OutputQueue::move_front(std::size_t size, OutputQueue& target) {
  while (size > 0) {
    const std::string_view run = first_run().substr(0, size);
    if (starts_with_piece()) {
      target.append({run, pieces_[pieces_consumed_].bytes.owner});
    } else {
      target.copied_.append(run);
    }
    consume(run.size());
    size -= run.size();
  }
}

void OutputQueue::swap(OutputQueue& other) noexcept {
  copied_.swap(other.copied_);
  std::swap(copied_consumed_, other.copied_consumed_);
  pieces_.swap(other.pieces_);
  std::swap(pieces_consumed_, other.pieces_consumed_);
  std::swap(shared_size_, other.shared_size_);
}

}  // namespace inlay::detail
