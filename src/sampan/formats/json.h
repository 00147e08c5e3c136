// JSON whose every access is checked: a missing or wrongly typed member throws an Error that names it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sampan {

constexpr int kMaxJsonDepth = 256;

// A view of a value, valid as long as its document.
class Json {
 public:
  enum class Kind : uint8_t { kNull, kBoolean, kNumber, kString, kList, kObject };

  // A document is one array of these, each followed by all that it contains.
  struct Node {
    Kind kind = Kind::kNull;
    std::string_view key;   // The member that this is, or is an item of.
    std::string_view text;  // Of a string, a number, or a boolean as "0" or "1".
    size_t extent = 1;      // This node and those inside it.
  };

  explicit Json(const Node& node) : node_(&node) {}

  Kind kind() const { return node_->kind; }

  std::optional<Json> find(std::string_view key) const;
  Json operator[](std::string_view key) const;
  Json at(size_t index) const;
  std::vector<Json> items() const;
  // The items of an optional member.
  std::vector<Json> items_of(std::string_view key) const;

  // Booleans count as 0 and 1.
  bool is_integer() const;
  int64_t integer() const;
  // Rounded correctly, whatever the locale.
  double real() const;
  std::string_view string() const;

 private:
  void expect(bool holds, std::string_view wanted) const;

  const Node* node_;
};

class JsonDocument {
 public:
  // Parses without recursion.
  explicit JsonDocument(std::string_view bytes);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  Json root() const { return Json(nodes_.front()); }

 private:
  std::string text_;  // The nodes point into it.
  std::vector<Json::Node> nodes_;
};

// `string` as a JSON string, in its quotes.
std::string quoted_json(std::string_view string);

}  // namespace sampan
