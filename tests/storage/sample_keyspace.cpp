#include "tests/storage/sample_keyspace.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

using Texts = std::vector<std::string>;

std::string at(Deadline time) { return time ? "@" + std::to_string(to_unix_ms(*time)) : ""; }
std::string text(StreamId id) { return std::string(StreamIdText(id).view()); }

// Integers of each width, short text, and text that compresses.
std::string element(std::size_t i) {
  if (i % 3 == 0) return std::to_string(static_cast<std::int64_t>(i * i * i) * (i % 2 ? -1 : 1));
  return std::string(i % 3 == 1 ? 1 : 30, 'e') + std::to_string(i);
}

Texts texts_of(const Stream& stream) {
  Texts texts;
  for (auto entry = stream.read(); entry.next();) {
    texts.push_back(text(entry.id()));
    for (const std::string_view field : entry.fields()) texts.emplace_back(field);
  }
  texts.push_back("last=" + text(stream.last_id()) + " deleted=" + text(stream.max_deleted_id()) +
                  " added=" + std::to_string(stream.entries_added()));
  for (const auto& [name, group] : stream.groups()) {
    texts.push_back("group=" + std::string(name) + " at=" + text(group.last_id) +
                    " read=" + std::to_string(group.entries_read.value_or(-1)));
    for (const auto& [consumer_name, consumer] : group.consumers()) {
      texts.push_back(std::string(consumer_name) + at(consumer.seen_time) +
                      at(consumer.active_time));
    }
    for (const auto& [id, delivery] : group.pending()) {
      texts.push_back(text(id) + ">" + std::string(delivery.consumer_name()) + at(delivery.time) +
                      "x" + std::to_string(delivery.count));
    }
  }
  return texts;
}

Texts texts_of(const Collection& collection) {
  Texts texts;
  const ValueType* type = &collection.type();
  if (type == &kStreamType) return texts_of(collection.as<Stream>());
  if (type == &kListType) return {collection.as<List>().begin(), collection.as<List>().end()};
  if (type == &kSortedSetType) {
    collection.as<SortedSet>().for_each([&](const ScoredMember& scored) {
      texts.push_back(std::string(scored.member).append("=").append(NumberText(scored.score)));
    });
    return texts;
  }
  if (type == &kSetType) {
    collection.as<Set>().for_each([&](auto member) { texts.emplace_back(member); });
  } else {
    collection.as<Hash>().for_each([&](const HashField& field) {
      texts.push_back(std::string(field.name).append("=").append(field.value) + at(field.deadline));
    });
  }
  std::ranges::sort(texts);
  return texts;
}

void fill(Stream& stream, std::size_t size) {
  StreamGroup& group = *stream.add_group("readers");
  stream.add_group("idle");
  const std::array consumers = {group.add_consumer("a", from_unix_ms(5)),
                                group.add_consumer("b", from_unix_ms(6))};
  consumers[0]->active_time = from_unix_ms(4);
  for (std::size_t i = 0; i <= size; ++i) {
    const std::string value = element(i);
    const std::array<std::string_view, 4> fields = {"n", value, "extra", ""};
    const StreamId id{1 + i * i, 5000 - i % 5000};
    stream.append(id, std::span(fields).first(i % 7 == 3 ? 4 : 2), PackLimits());
    group.set_pending(id, {.consumer = consumers[i % 2], .time = from_unix_ms(7), .count = i});
    group.last_id = id;
  }
  group.entries_read = size + 1;
  stream.erase(stream.first_id());
}

}  // namespace

std::string describe(const Collection& collection) {
  std::string result(collection.type().name);
  for (const std::string& word : texts_of(collection)) result.append(" ").append(word);
  return result;
}

void SampleKeyspace::put(std::string_view key, std::string_view text, Deadline deadline,
                         unsigned index) {
  Slot slot = db(index).find(key);
  db(index).put(slot, text, deadline);
}

void SampleKeyspace::put(std::string_view key, Owned<> value, Deadline deadline, unsigned index) {
  Slot slot = db(index).find(key);
  db(index).put(slot, std::move(value), deadline);
}

void SampleKeyspace::erase(std::string_view key, unsigned index) {
  if (Slot slot = db(index).find(key); slot.entry != nullptr) db(index).erase(slot);
}

Owned<> SampleKeyspace::make(const ValueType& type, std::size_t size) {
  const PackLimits limits;
  const auto filled = [&](auto collection, auto add) -> Owned<> {
    for (std::size_t i = 0; i < size; ++i) add(*collection, element(i), i);
    return collection;
  };
  if (&type == &kListType) {
    return filled(make_collection<List>(heap), [&](List& list, const auto& item, std::size_t) {
      list.push(ListEnd::back, item, limits);
    });
  }
  if (&type == &kSetType) {
    return filled(make_collection<Set>(heap),
                  [&](Set& set, const auto& member, std::size_t) { set.insert(member, limits); });
  }
  if (&type == &kSortedSetType) {
    return filled(make_collection<SortedSet>(heap),
                  [&](SortedSet& zset, const auto& member, std::size_t i) {
                    zset.put(member, static_cast<double>(i % 100) / 3 - 5, limits);
                  });
  }
  if (&type == &kHashType) {
    return filled(make_collection<Hash>(heap), [&](Hash& hash, const auto& name, std::size_t i) {
      hash.put({.name = name, .value = element(i + 1)}, limits);
    });
  }
  auto stream = make_collection<Stream>(heap);
  fill(*stream, size);
  return stream;
}

Owned<> SampleKeyspace::make_expiring_hash(std::size_t size, UnixTime first_deadline) {
  auto hash = make_collection<Hash>(heap);
  for (std::size_t i = 0; i < size; ++i) {
    const Deadline deadline = i % 2 == 0 ? Deadline(first_deadline + Millis(i)) : std::nullopt;
    hash->put({.name = "f" + std::to_string(i), .value = "v", .deadline = deadline}, PackLimits());
  }
  return hash;
}

void SampleKeyspace::put_every_type(std::size_t size) {
  const std::string suffix = std::to_string(size);
  std::string bytes;
  for (std::size_t i = 0; i < size; ++i) bytes += element(i);
  put("string" + suffix, bytes, from_unix_ms(9000));
  for (const ValueType* type : kSampleTypes)
    put(std::string(type->name) + suffix, make(*type, size));
  put("expiring" + suffix, make_expiring_hash(size, from_unix_ms(8000)), from_unix_ms(99000));
}

SampleKeyspace::Contents SampleKeyspace::contents() const {
  Contents contents;
  keyspace.for_each([&](DbIndex index, const Database& database) {
    database.table().for_each([&](const Entry* entry) {
      contents[std::to_string(to_number(index)).append("/").append(entry->key())] =
          (entry->is_string() ? std::string(entry->string()) : describe(entry->collection())) +
          at(entry->deadline());
    });
  });
  return contents;
}

std::string SampleKeyspace::save(const SnapshotExtras& extras, SnapshotEncoder::Options options) {
  Snapshot snapshot(keyspace, extras);
  SnapshotEncoder encoder(options);
  std::string file;
  while (!snapshot.done()) file += encoder.encode(snapshot.next());
  return file.append(encoder.finish());
}

LoadedSnapshot SampleKeyspace::load(std::string_view file, const LoadOptions& options) {
  return load_snapshot(bytes_source(file), kSampleTypes, keyspace, options);
}

}  // namespace inlay::detail
