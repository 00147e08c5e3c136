// RapidJSON's document is not used. In the last release, it asserts on a wrong type and does not
// compile with Clang 19, and the exact conversion of numbers is not safe for every exponent.
#include "sampan/formats/json.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <rapidjson/writer.h>

#include <array>
#include <charconv>

#include "sampan/base/error.h"
#include "sampan/formats/content.h"

namespace sampan {
namespace {

using Kind = Json::Kind;

// NOLINTBEGIN(readability-identifier-naming): the reader calls these by name.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  explicit Builder(std::vector<Json::Node>& nodes) : nodes_(nodes) {}

  bool Null() { return add(Kind::kNull); }
  bool Bool(bool value) { return add(Kind::kBoolean, value ? "1" : "0"); }
  bool RawNumber(const char* data, size_t size, bool /*copy*/) { return add(Kind::kNumber, {data, size}); }
  bool String(const char* data, size_t size, bool /*copy*/) { return add(Kind::kString, {data, size}); }
  bool StartArray() { return open(Kind::kList); }
  bool EndArray(size_t /*count*/) { return close(); }
  bool StartObject() { return open(Kind::kObject); }
  bool EndObject(size_t /*count*/) { return close(); }
  bool Key(const char* data, size_t size, bool /*copy*/) {
    key_ = {data, size};
    return true;
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  bool add(Kind kind, std::string_view text = {}) {
    nodes_.push_back({kind, key_, text});
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() == kMaxJsonDepth) invalid("the JSON is nested more than {} deep", kMaxJsonDepth);
    open_.push_back(nodes_.size());
    return add(kind);
  }

  bool close() {
    Json::Node& node = nodes_[open_.back()];
    node.extent = nodes_.size() - open_.back();
    key_ = node.key;
    open_.pop_back();
    return true;
  }

  std::vector<Json::Node>& nodes_;
  std::vector<size_t> open_;
  std::string_view key_ = "(root)";
};

template <class Number>
std::optional<Number> converted(std::string_view digits) {
  Number number{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

JsonDocument::JsonDocument(std::string_view bytes) : text_(without_byte_order_mark(bytes)) {
  constexpr unsigned kFlags =
      rapidjson::kParseInsituFlag | rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::InsituStringStream stream(text_.data());
  Builder builder(nodes_);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (result.IsError()) {
    invalid("truncated or damaged JSON at byte {} of {}: {}", result.Offset() + bytes.size() - text_.size(),
            bytes.size(), rapidjson::GetParseError_En(result.Code()));
  }
}

void Json::expect(bool holds, std::string_view wanted) const {
  constexpr std::array kKinds = {"null", "a boolean", "a number", "a string", "a list", "an object"};
  if (holds) return;
  invalid("expected {} in \"{}\", but found {}", wanted, node_->key, kKinds[static_cast<size_t>(kind())]);
}

std::optional<Json> Json::find(std::string_view key) const {
  expect(kind() == Kind::kObject, "an object");
  for (const Node* member = node_ + 1; member != node_ + node_->extent; member += member->extent) {
    if (member->key == key) return Json(*member);
  }
  return std::nullopt;
}

Json Json::operator[](std::string_view key) const {
  const std::optional<Json> member = find(key);
  if (!member) invalid(R"("{}" lacks the member "{}")", node_->key, key);
  return *member;
}

Json Json::at(size_t index) const {
  const std::vector<Json> all = items();
  if (index >= all.size()) invalid("\"{}\" needs {} items, but has {}", node_->key, index + 1, all.size());
  return all[index];
}

std::vector<Json> Json::items() const {
  expect(kind() == Kind::kList, "a list");
  std::vector<Json> all;
  for (const Node* item = node_ + 1; item != node_ + node_->extent; item += item->extent)
    all.emplace_back(*item);
  return all;
}

std::vector<Json> Json::items_of(std::string_view key) const {
  const std::optional<Json> member = find(key);
  return member ? member->items() : std::vector<Json>();
}

bool Json::is_integer() const {
  return (kind() == Kind::kNumber || kind() == Kind::kBoolean) && converted<int64_t>(node_->text);
}

int64_t Json::integer() const {
  expect(is_integer(), "a 64-bit integer");
  return *converted<int64_t>(node_->text);
}

double Json::real() const {
  expect(kind() == Kind::kNumber, "a number");
  const std::optional<double> number = converted<double>(node_->text);
  if (!number) invalid("the number {:.40} is out of range", node_->text);
  return *number;
}

std::string_view Json::string() const {
  expect(kind() == Kind::kString, "a string");
  return node_->text;
}

std::string quoted_json(std::string_view string) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer>(buffer).String(string.data(),
                                                            static_cast<rapidjson::SizeType>(string.size()));
  return buffer.GetString();
}

}  // namespace sampan
