#pragma once

#include <atomic>
#include <initializer_list>
#include <memory>
#include <vector>

namespace sampan {

// A vector whose copies share their elements until one of them is edited. Attributes are most of a
// program's bytes and are seldom changed, so a clone or a graph need not copy them.
template <class T>
class SharedList {
 public:
  SharedList() = default;
  SharedList(std::vector<T> items) { edit() = std::move(items); }
  SharedList(std::initializer_list<T> items) { edit() = items; }

  // Good until this list is next edited.
  const std::vector<T>& items() const {
    static const std::vector<T> none;
    return items_ ? *items_ : none;
  }
  operator const std::vector<T>&() const { return items(); }
  auto begin() const { return items().begin(); }
  auto end() const { return items().end(); }
  size_t size() const { return items().size(); }

  // Good until this list is next copied.
  std::vector<T>& edit() {
    if (items_.use_count() != 1) items_ = std::make_shared<std::vector<T>>(items());
    std::atomic_thread_fence(std::memory_order_acquire);  // The last other owner may just have read them.
    return *items_;
  }

 private:
  std::shared_ptr<std::vector<T>> items_;
};

}  // namespace sampan
