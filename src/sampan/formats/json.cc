#include "sampan/formats/json.h"

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>

#include <array>
#include <charconv>
#include <cstdlib>

#include "sampan/base/error.h"
#include "sampan/formats/content.h"

namespace sampan {

// RapidJSON does not check for null, so running out of memory has to throw.
class JsonAllocator : public rapidjson::CrtAllocator {
 public:
  void* Malloc(size_t size) { return Realloc(nullptr, 0, size); }

  void* Realloc(void* memory, size_t old_size, size_t size) {
    void* moved = CrtAllocator::Realloc(memory, old_size, size);
    if (moved == nullptr && size > 0) {
      fail(ErrorKind::kResourceExhausted, "out of memory: cannot allocate {} bytes", size);
    }
    return moved;
  }
};

namespace {

using Document = rapidjson::GenericDocument<rapidjson::UTF8<>, Json::Node::AllocatorType, JsonAllocator>;
using Reader = rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, JsonAllocator>;

// Passes the reader's events on to a document, limiting depth and converting numbers. RapidJSON 1.1's own
// exact conversion reads outside its tables for some exponents.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  explicit Builder(Document& document) : document_(document) {}

  bool Null() { return document_.Null(); }
  bool Bool(bool value) { return document_.Bool(value); }
  bool String(const char* data, unsigned size, bool copy) { return document_.String(data, size, copy); }
  bool StartObject() { return descend() && document_.StartObject(); }
  bool StartArray() { return descend() && document_.StartArray(); }
  bool EndObject(unsigned count) { return ascend() && document_.EndObject(count); }
  bool EndArray(unsigned count) { return ascend() && document_.EndArray(count); }

  bool RawNumber(const char* data, unsigned size, bool /*copy*/) {
    const auto converts_to = [&](auto& number) {
      const auto [end, error] = std::from_chars(data, data + size, number);
      return error == std::errc() && end == data + size;
    };
    if (int64_t integer = 0; converts_to(integer)) return document_.Int64(integer);
    if (double real = 0; converts_to(real)) return document_.Double(real);
    invalid("the JSON number {:.40} is out of range", std::string_view(data, size));
  }

 private:
  bool descend() {
    if (++depth_ > kMaxJsonDepth) invalid("the JSON is nested more than {} deep", kMaxJsonDepth);
    return true;
  }

  bool ascend() { return --depth_ >= 0; }

  Document& document_;
  int depth_ = 0;
};

}  // namespace

class JsonDocument::Tree : public Document {};

JsonDocument::JsonDocument(std::string_view bytes) : tree_(std::make_unique<Tree>()) {
  const std::string_view body = without_byte_order_mark(bytes);
  auto parse = [&](Document& document) {
    constexpr unsigned kFlags = rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag;
    rapidjson::MemoryStream stream(body.data(), body.size());
    Builder builder(document);
    const rapidjson::ParseResult result = Reader().Parse<kFlags>(stream, builder);
    if (result.IsError()) {
      invalid("truncated or damaged JSON at byte {} of {}: {}", result.Offset() + bytes.size() - body.size(),
              bytes.size(), rapidjson::GetParseError_En(result.Code()));
    }
    return true;
  };
  tree_->Populate(parse);
}

JsonDocument::~JsonDocument() = default;

Json JsonDocument::root() const { return {*tree_, "(root)"}; }

void Json::expect(bool holds, std::string_view wanted) const {
  // In the order of rapidjson::Type.
  constexpr std::array kTypes = {"null", "false", "true", "an object", "a list", "a string", "a number"};
  if (!holds) invalid("expected {} in \"{}\", but found {}", wanted, key_, kTypes[node_->GetType()]);
}

std::optional<Json> Json::find(std::string_view key) const {
  expect(node_->IsObject(), "an object");
  for (auto member = node_->MemberBegin(); member != node_->MemberEnd(); ++member) {
    if (Json(member->name, key).string() == key) return Json(member->value, key);
  }
  return std::nullopt;
}

Json Json::operator[](std::string_view key) const {
  const std::optional<Json> member = find(key);
  if (!member) invalid("\"{}\" lacks the member \"{}\"", key_, key);
  return *member;
}

Json Json::at(size_t index) const {
  expect(node_->IsArray(), "a list");
  if (index >= node_->Size()) invalid("\"{}\" needs {} items, but has {}", key_, index + 1, node_->Size());
  return {node_->Begin()[index], key_};
}

std::vector<Json> Json::items() const {
  expect(node_->IsArray(), "a list");
  std::vector<Json> result;
  result.reserve(node_->Size());
  for (const Node& item : node_->GetArray()) result.emplace_back(item, key_);
  return result;
}

std::vector<Json> Json::items_of(std::string_view key) const {
  const std::optional<Json> member = find(key);
  return member ? member->items() : std::vector<Json>();
}

bool Json::is_object() const { return node_->IsObject(); }
bool Json::is_integer() const { return node_->IsInt64() || node_->IsBool(); }

int64_t Json::integer() const {
  expect(is_integer(), "an integer");
  return node_->IsBool() ? int64_t{node_->GetBool()} : node_->GetInt64();
}

double Json::real() const {
  expect(node_->IsNumber(), "a number");
  return node_->GetDouble();
}

std::string_view Json::string() const {
  expect(node_->IsString(), "a string");
  return {node_->GetString(), node_->GetStringLength()};
}

}  // namespace sampan
