// Protobuf messages, read and written field by field.
#pragma once

#include <cstdint>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sampan/base/error.h"
#include "sampan/program/program.h"

namespace sampan {

// Unlike protozero's own reader it checks wire types, takes repeated numbers packed or not, and fails with
// an Error that gives the offset in the file.
class Message {
 public:
  // `bytes` start at `offset` in their file, and outlive the message.
  explicit Message(std::string_view bytes, int64_t offset = 0)
      : reader_(bytes.data(), bytes.size()), end_(offset + std::ssize(bytes)) {}

  // Moves to the next field, passing over the current one if it was not read. False at the end.
  bool next() {
    if (unread_) guarded([&] { reader_.skip(); });
    if (field_ != 0) last_held_ = field_;
    field_offset_ = position();
    unread_ = guarded([&] { return reader_.next(); });
    field_ = reader_.tag();
    return unread_;
  }

  uint32_t field() const { return field_; }

  // The next integer with this field number, for one that decides how the rest of the message is read.
  std::optional<int64_t> peek(uint32_t field) const {
    for (Message ahead = *this; ahead.next();) {
      if (ahead.field() == field) return ahead.number();
    }
    return std::nullopt;
  }

  // Moves the current field to `kept`, as it is encoded.
  void keep(KeptFields& kept) {
    if (std::exchange(unread_, false)) guarded([&] { reader_.skip(); });
    const auto length = static_cast<size_t>(position() - field_offset_);
    kept.push_back({std::exchange(field_, 0), last_held_, {reader_.data().data() - length, length}});
  }

  // `Number` is int32_t, int64_t, float or double.
  template <class Number = int64_t>
  Number number() {
    if constexpr (std::is_same_v<Number, float>) {
      return take(Wire::fixed32, [&] { return reader_.get_float(); });
    } else if constexpr (std::is_same_v<Number, double>) {
      return take(Wire::fixed64, [&] { return reader_.get_double(); });
    } else {
      return static_cast<Number>(take(Wire::varint, [&] { return reader_.get_int64(); }));
    }
  }

  // Appends this occurrence of a repeated field.
  template <class Number, class Wide>
  void append_to(std::vector<Wide>& numbers) {
    if (reader_.wire_type() != Wire::length_delimited) return numbers.push_back(number<Number>());
    take(Wire::length_delimited, [&] {
      for (const auto value : packed<Number>()) numbers.push_back(static_cast<Number>(value));
    });
  }

  std::string_view bytes() {
    const protozero::data_view view = take(Wire::length_delimited, [&] { return reader_.get_view(); });
    return {view.data(), view.size()};
  }

  Message message() {
    const std::string_view body = bytes();
    return Message(body, position() - std::ssize(body));
  }

 private:
  using Wire = protozero::pbf_wire_type;

  int64_t position() const { return end_ - static_cast<int64_t>(reader_.length()); }

  template <class Number>
  auto packed() {
    if constexpr (std::is_same_v<Number, float>) {
      return reader_.get_packed_float();
    } else if constexpr (std::is_same_v<Number, double>) {
      return reader_.get_packed_double();
    } else {
      return reader_.get_packed_int64();
    }
  }

  template <class Read>
  std::invoke_result_t<Read> take(Wire wire, Read read) {
    if (reader_.wire_type() != wire) invalid("the field at byte {} has the wrong type", field_offset_);
    unread_ = false;
    return guarded(read);
  }

  template <class Read>
  std::invoke_result_t<Read> guarded(Read read) const {
    try {
      return read();
    } catch (const protozero::end_of_buffer_exception&) {
      invalid("truncated or damaged: the field at byte {} runs past the end at byte {}", field_offset_, end_);
    } catch (const protozero::exception&) {
      invalid("damaged: there is no valid field at byte {}", field_offset_);
    }
  }

  protozero::pbf_reader reader_;
  int64_t end_;
  int64_t field_offset_ = 0;
  uint32_t field_ = 0;
  uint32_t last_held_ = 0;
  bool unread_ = false;
};

// Appends one message to a string, as Paddle's protobuf library would: repeated numbers unpacked, and empty
// messages present, which protozero's writer drops. Fields must be added in order of number.
class Encoder {
 public:
  // Puts these back among the fields that follow, except any numbered `superseded`.
  void restore(const KeptFields& kept, uint32_t superseded = 0) {
    kept_ = kept;
    superseded_ = superseded;
  }

  void add(uint32_t field, std::string_view text) {
    tag(field, Wire::length_delimited);
    varint(text.size());
    bytes_.append(text);
  }

  template <class Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
  void add(uint32_t field, Number number) {
    if constexpr (std::is_floating_point_v<Number>) {
      tag(field, sizeof(Number) == 4 ? Wire::fixed32 : Wire::fixed64);
      bytes_.append(reinterpret_cast<const char*>(&number), sizeof(Number));
    } else {
      tag(field, Wire::varint);
      varint(static_cast<int64_t>(number));
    }
  }

  template <class Item>
  void add(uint32_t field, const std::vector<Item>& items) {
    for (const Item& item : items) add(field, item);
  }

  template <class Item>
  void add(uint32_t field, const std::optional<Item>& item) {
    if (item) add(field, *item);
  }

  // `fill` takes the Encoder of the inner message.
  template <class Fill>
  void add_message(uint32_t field, Fill fill) {
    tag(field, Wire::length_delimited);
    bytes_.push_back(0);  // Most lengths take one byte.
    const size_t start = bytes_.size();
    write(bytes_, fill);
    const size_t length = bytes_.size() - start;
    if (length > 0x7f) bytes_.insert(start, protozero::length_of_varint(length) - 1, 0);
    protozero::write_varint(&bytes_[start - 1], length);
  }

  template <class Fill>
  static std::string encode(Fill fill) {
    std::string bytes;
    write(bytes, fill);
    return bytes;
  }

 private:
  using Wire = protozero::pbf_wire_type;

  explicit Encoder(std::string& bytes) : bytes_(bytes) {}

  template <class Fill>
  static void write(std::string& bytes, Fill& fill) {
    Encoder encoder(bytes);
    fill(encoder);
    encoder.restore_before(UINT32_MAX);
  }

  void restore_before(uint32_t field) {
    for (; !kept_.empty() && kept_[0].follows < field; kept_ = kept_.subspan(1)) {
      if (kept_[0].number != superseded_) bytes_.append(kept_[0].bytes);
    }
  }

  void tag(uint32_t field, Wire wire) {
    restore_before(field);
    varint(field << 3 | static_cast<uint32_t>(wire));
  }

  void varint(uint64_t number) { protozero::write_varint(std::back_inserter(bytes_), number); }

  std::string& bytes_;
  std::span<const KeptField> kept_;
  uint32_t superseded_ = 0;
};

}  // namespace sampan
