#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_map>

#include "sampan/program/stable_list.h"

namespace sampan {

// A StableList that also finds an element by its `name`, in constant time. Change the name of an element
// through `rename` only, or it is no longer found. Anything else about it may be assigned freely.
template <class T>
class NamedList : private StableList<T> {
  using List = StableList<T>;
  // Keyed by the name's hash, so that it holds neither a copy of the name nor a view that could dangle.
  using Index = std::unordered_multimap<size_t, std::weak_ptr<T>>;

 public:
  using List::back, List::begin, List::empty, List::end, List::size, List::watch, List::operator[];
  using typename List::value_type;

  NamedList() = default;
  NamedList(std::initializer_list<T> items) : List(items) { reindex(); }
  NamedList(const NamedList& other) : List(other) { reindex(); }
  NamedList(NamedList&&) noexcept = default;
  NamedList& operator=(NamedList other) noexcept {
    index_.swap(other.index_);
    List::operator=(std::move(other));
    return *this;
  }
  ~NamedList() = default;

  // Null, or expired, when absent.
  T* find(std::string_view name) { return watch(name).lock().get(); }
  const T* find(std::string_view name) const { return const_cast<NamedList&>(*this).find(name); }
  std::weak_ptr<T> watch(std::string_view name) {
    const auto entry = locate(name);
    return entry == index_.end() ? std::weak_ptr<T>() : entry->second;
  }
  bool contains(std::string_view name) const { return find(name) != nullptr; }

  // Neither of these checks that the name is free.
  T& push_back(T item) {
    T& added = List::push_back(std::move(item));
    index_.emplace(hash(added.name), watch(size() - 1));
    return added;
  }
  void rename(std::string_view from, std::string to) {
    const auto entry = locate(from);
    if (entry == index_.end()) return;
    auto node = index_.extract(entry);
    node.key() = hash(to);
    node.mapped().lock()->name = std::move(to);
    index_.insert(std::move(node));
  }

  // Takes linear time, so remove many at once with `erase_if`.
  void erase(std::string_view name) {
    const auto entry = locate(name);
    if (entry == index_.end()) return;
    const T* removed = entry->second.lock().get();
    const size_t position =
        std::find_if(begin(), end(), [&](const T& item) { return &item == removed; }) - begin();
    index_.erase(entry);
    List::erase(position, position + 1);
  }
  template <class Test>
  void erase_if(Test test) {
    List::erase_if(test);
    std::erase_if(index_, [](const auto& entry) { return entry.second.expired(); });
  }

 private:
  static size_t hash(std::string_view name) { return std::hash<std::string_view>()(name); }

  typename Index::iterator locate(std::string_view name) {
    for (auto [entry, last] = index_.equal_range(hash(name)); entry != last; ++entry) {
      if (const auto item = entry->second.lock(); item && item->name == name) return entry;
    }
    return index_.end();
  }

  void reindex() {
    index_.reserve(size());
    for (size_t position = 0; position < size(); ++position) {
      index_.emplace(hash((*this)[position].name), watch(position));
    }
  }

  Index index_;
};

}  // namespace sampan
