// JSON whose every access is checked: a missing or wrongly typed member throws, where RapidJSON asserts.
#pragma once

#include <rapidjson/fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace sampan {

constexpr int kMaxJsonDepth = 256;

class JsonAllocator;

// A view of a value, valid as long as its document.
class Json {
 public:
  using Node = rapidjson::GenericValue<rapidjson::UTF8<char>, rapidjson::MemoryPoolAllocator<JsonAllocator>>;

  // `key` is the member that the value is, or lies in; errors name it.
  Json(const Node& node, std::string_view key) : node_(&node), key_(key) {}

  // `key` must outlive the result.
  std::optional<Json> find(std::string_view key) const;
  Json operator[](std::string_view key) const;
  Json at(size_t index) const;
  std::vector<Json> items() const;
  // The items of an optional member.
  std::vector<Json> items_of(std::string_view key) const;

  bool is_object() const;
  bool is_integer() const;
  // Booleans count as 0 and 1.
  int64_t integer() const;
  double real() const;
  std::string_view string() const;

 private:
  void expect(bool holds, std::string_view wanted) const;

  const Node* node_;
  std::string_view key_;
};

class JsonDocument {
 public:
  // Parses without recursion. Numbers are rounded correctly, whatever the locale.
  explicit JsonDocument(std::string_view bytes);
  ~JsonDocument();

  Json root() const;

 private:
  class Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace sampan
