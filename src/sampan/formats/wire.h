// A protobuf message, read field by field. Unlike protozero's own reader it checks wire types, takes
// repeated numbers packed or not, and fails with an Error that gives the offset in the file.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "sampan/base/error.h"

namespace sampan {

class Message {
 public:
  // `bytes` start at `offset` in their file, and outlive the message.
  explicit Message(std::string_view bytes, int64_t offset = 0)
      : reader_(bytes.data(), bytes.size()), end_(offset + std::ssize(bytes)) {}

  // Moves to the next field, passing over the current one if it was not read. False at the end.
  bool next() {
    if (unread_) guarded([&] { reader_.skip(); });
    field_offset_ = position();
    unread_ = guarded([&] { return reader_.next(); });
    field_ = reader_.tag();
    return unread_;
  }

  uint32_t field() const { return field_; }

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
  bool unread_ = false;
};

}  // namespace sampan
