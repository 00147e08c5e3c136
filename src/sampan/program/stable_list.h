#pragma once

#include <deque>
#include <initializer_list>
#include <iterator>
#include <memory>

namespace sampan {

// A sequence with value semantics whose elements never move, and can be watched. That is what lets a handle
// follow a desc through any edits around it, and notice when the desc itself is removed.
template <class T>
class StableList {
  using Items = std::deque<std::shared_ptr<T>>;

  template <class Element>
  struct Iterator {
    // NOLINTBEGIN(readability-identifier-naming): the standard's names.
    using iterator_category = std::bidirectional_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = Element*;
    using reference = Element&;
    // NOLINTEND(readability-identifier-naming)

    // Not the deque's own iterator: wrapped in this one, GCC 12 miscompiles it at -Os.
    const Items* items = nullptr;
    difference_type index = 0;

    Element& operator*() const { return *(*items)[index]; }
    Element* operator->() const { return &**this; }
    Iterator& operator++() { return *this = {items, index + 1}; }
    Iterator& operator--() { return *this = {items, index - 1}; }
    Iterator operator++(int) { return {items, index++}; }
    Iterator operator--(int) { return {items, index--}; }
    difference_type operator-(const Iterator& other) const { return index - other.index; }
    bool operator==(const Iterator&) const = default;
  };

 public:
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name.

  StableList() = default;
  StableList(std::initializer_list<T> items) { append(items); }
  StableList(const StableList& other) { append(other); }
  StableList(StableList&&) noexcept = default;
  StableList& operator=(StableList other) noexcept {
    items_.swap(other.items_);
    return *this;
  }
  ~StableList() = default;

  size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }
  Iterator<T> begin() { return {&items_, 0}; }
  Iterator<T> end() { return {&items_, std::ssize(items_)}; }
  Iterator<const T> begin() const { return {&items_, 0}; }
  Iterator<const T> end() const { return {&items_, std::ssize(items_)}; }

  T& operator[](size_t index) { return *items_.at(index); }
  const T& operator[](size_t index) const { return *items_.at(index); }
  T& back() { return *items_.back(); }
  const T& back() const { return *items_.back(); }
  // Expires when the element is removed, or its list is destroyed or assigned to.
  std::weak_ptr<T> watch(size_t index) { return items_.at(index); }

  T& push_back(T item) { return insert(size(), std::move(item)); }
  T& insert(size_t index, T item) {
    return **items_.insert(items_.begin() + index, std::make_shared<T>(std::move(item)));
  }
  template <class Range>
  void append(const Range& items) {
    for (const T& item : items) push_back(item);
  }

  void erase(size_t first, size_t end) { items_.erase(items_.begin() + first, items_.begin() + end); }
  template <class Test>
  void erase_if(Test test) {
    std::erase_if(items_, [&](const std::shared_ptr<T>& item) { return test(*item); });
  }

 private:
  Items items_;
};

}  // namespace sampan
