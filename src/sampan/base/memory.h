// The one allocator of tensors, packed weights and arenas.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace sampan {

// A cache line, and the widest vector.
constexpr int64_t kAlignment = 64;

// Uninitialised memory, aligned to kAlignment. Large buffers come straight from the system, so freeing
// one really returns it. Throws kResourceExhausted with the size wanted, also past the limit that
// FLAGS_fraction_of_cpu_memory_to_use sets.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(int64_t size);
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  std::byte* data() const { return data_; }
  int64_t size() const { return size_; }

  // Makes room for `size` bytes. The contents are lost; pages that are already resident stay so.
  void reserve(int64_t size);
  // Fills it with NaNs, if FLAGS_init_allocated_mem asks for that.
  void poison() const;

 private:
  void swap(Buffer& other) noexcept;

  std::byte* data_ = nullptr;
  int64_t size_ = 0;
};

// Decides what a request to shrink gives back. Clients ask after every run, so memory that recurring sizes
// need must stay; what one outsized run alone needed goes at once. Safe across threads.
class RecentNeeds {
 public:
  void record(int64_t size) { needs_[count_++ % needs_.size()] = size; }
  bool is_excessive(const Buffer& buffer) const;

 private:
  std::array<std::atomic<int64_t>, 16> needs_{};
  std::atomic<size_t> count_ = 0;
};

// Hands out memory that comes back to it when its last owner lets go. Results are allocated on every
// run, and fresh pages for them can cost a tenth of the run. The memory may outlive the recycler.
class Recycler {
 public:
  Recycler();

  std::shared_ptr<std::byte> allocate(int64_t size) const;
  // Frees what has come back and is excessive.
  void shrink() const;

 private:
  struct Spares;
  std::shared_ptr<Spares> spares_;
};

std::shared_ptr<std::byte> allocate_shared_bytes(int64_t size);

}  // namespace sampan
