// The edge lists of a Node.
#pragma once

#include <cstddef>
#include <iterator>

namespace sampan::core {

class Node;

// The nodes on one side of a node, in the order in which they were linked; one may appear several times.
// It is a linked list, so that taking one reader from a variable costs the same however many it has.
// An iterator lasts until its own entry is taken out.
class Edges {
  // One end of an edge. It lies on two chains: its list's, and that of all the entries that name its node.
  struct Entry {
    struct Neighbours {
      Entry* previous = nullptr;
      Entry* next = nullptr;
    };
    Node* node;
    Edges* list;
    Neighbours in_list;
    Neighbours in_mentions;
  };

  template <Entry::Neighbours Entry::* kPlace>
  struct Chain {
    Entry* first = nullptr;
    Entry* last = nullptr;

    void append(Entry& entry) {
      entry.*kPlace = {last, nullptr};
      (last ? (last->*kPlace).next : first) = &entry;
      last = &entry;
    }
    void erase(const Entry& entry) {
      const auto [previous, next] = entry.*kPlace;
      (previous ? (previous->*kPlace).next : first) = next;
      (next ? (next->*kPlace).previous : last) = previous;
    }
  };
  using List = Chain<&Entry::in_list>;
  using Mentions = Chain<&Entry::in_mentions>;

 public:
  struct Iterator {
    // NOLINTBEGIN(readability-identifier-naming): the standard's names.
    using iterator_category = std::forward_iterator_tag;
    using value_type = Node*;
    using difference_type = std::ptrdiff_t;
    using pointer = Node* const*;
    using reference = Node* const&;
    // NOLINTEND(readability-identifier-naming)

    const Entry* entry = nullptr;

    reference operator*() const { return entry->node; }
    Iterator& operator++() { return *this = {entry->in_list.next}; }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator&) const = default;
  };

  Edges() = default;
  Edges(const Edges&) = delete;
  Edges& operator=(const Edges&) = delete;

  Iterator begin() const { return {entries_.first}; }
  Iterator end() const { return {}; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // Null when there is none.
  Node* front() const { return empty() ? nullptr : entries_.first->node; }
  // Takes no longer than reading this list, or the edges of `node`, whichever is shorter.
  bool contains(const Node& node) const { return find(node) != nullptr; }

 private:
  friend class Graph;
  friend class Node;

  Entry* find(const Node& node) const;
  void append(Node& node);
  void remove(const Node& node);
  void clear();
  static void erase(Entry& entry);

  List entries_;
  size_t size_ = 0;
};

}  // namespace sampan::core
