#pragma once

#include <array>
#include <atomic>
#include <memory>

namespace sampan {

// Keeps a few idle objects for reuse by any thread. It has no lock that a fork could leave held.
template <class T, size_t kCapacity>
class Shelf {
 public:
  Shelf() = default;
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;
  ~Shelf() {
    while (take()) {
    }
  }

  // Null when the shelf is empty.
  std::unique_ptr<T> take() {
    for (std::atomic<T*>& slot : slots_) {
      if (slot.load(std::memory_order_relaxed) == nullptr) continue;
      if (T* item = slot.exchange(nullptr)) return std::unique_ptr<T>(item);
    }
    return nullptr;
  }

  // Destroys `item` when the shelf is full.
  void put(std::unique_ptr<T> item) {
    T* const released = item.release();
    for (std::atomic<T*>& slot : slots_) {
      T* empty = nullptr;
      if (slot.compare_exchange_strong(empty, released)) return;
    }
    delete released;
  }

  // Calls `keep` on each idle object, and destroys it if that is false. The others can be taken meanwhile.
  template <class Keep>
  void sift(Keep keep) {
    for (std::atomic<T*>& slot : slots_) {
      if (slot.load(std::memory_order_relaxed) == nullptr) continue;
      std::unique_ptr<T> item(slot.exchange(nullptr));
      if (item && keep(*item)) put(std::move(item));
    }
  }

 private:
  std::array<std::atomic<T*>, kCapacity> slots_{};
};

}  // namespace sampan
