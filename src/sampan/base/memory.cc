#include "sampan/base/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/base/integers.h"
#include "sampan/base/shelf.h"

namespace sampan {
namespace {

// From here up a mapping of its own is worth its system calls.
constexpr int64_t kSmallestMapped = int64_t{256} << 10;
// A recycler keeps nothing larger, so one huge result does not stay resident.
constexpr int64_t kLargestRecycled = int64_t{64} << 20;
// Beyond any address space, yet safe to round up.
constexpr int64_t kLargest = int64_t{1} << 56;

[[noreturn]] void out_of_memory(int64_t size) {
  fail(ErrorKind::kResourceExhausted, "out of memory: cannot allocate {} bytes", size);
}

std::byte* checked_mapping(void* address, int64_t size) {
  if (address == MAP_FAILED) out_of_memory(size);
  madvise(address, size, MADV_HUGEPAGE);  // Only a hint: fewer faults and TLB misses where it is taken.
  return static_cast<std::byte*>(address);
}

}  // namespace

Buffer::Buffer(int64_t size) {
  if (size < 0 || size > kLargest) out_of_memory(size);
  if (size >= kSmallestMapped) {
    data_ = checked_mapping(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                            size);
  } else {
    data_ = static_cast<std::byte*>(std::aligned_alloc(kAlignment, round_up(size + (size == 0), kAlignment)));
    if (data_ == nullptr) out_of_memory(size);
  }
  size_ = size;
}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  Buffer(std::move(other)).swap(*this);
  return *this;
}

Buffer::~Buffer() {
  if (size_ >= kSmallestMapped) {
    munmap(data_, size_);
  } else {
    std::free(data_);
  }
}

void Buffer::reserve(int64_t size) {
  if (size <= size_ && data_ != nullptr) return;
  if (size_ >= kSmallestMapped) {
    data_ = checked_mapping(mremap(data_, size_, size, MREMAP_MAYMOVE), size);
    size_ = size;
  } else {
    *this = Buffer(size);
  }
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
}

std::shared_ptr<std::byte> allocate_shared_bytes(int64_t size) {
  const auto buffer = std::make_shared<Buffer>(size);
  return {buffer, buffer->data()};
}

bool RecentNeeds::is_excessive(const Buffer& buffer) const {
  // Faulting this much back in costs about a millisecond, and holding it troubles nobody.
  constexpr int64_t kNegligible = int64_t{16} << 20;
  const auto comparable = [&](int64_t need) { return 2 * need >= buffer.size(); };
  return buffer.size() > kNegligible && std::ranges::count_if(needs_, comparable) < 2;
}

struct Recycler::Spares : Shelf<Buffer, 4> {
  RecentNeeds needs;
};

Recycler::Recycler() : spares_(std::make_shared<Spares>()) {}

std::shared_ptr<std::byte> Recycler::allocate(int64_t size) const {
  spares_->needs.record(size);
  if (size < kSmallestMapped || size > kLargestRecycled) return allocate_shared_bytes(size);
  std::unique_ptr<Buffer> buffer = spares_->take();
  if (!buffer) buffer = std::make_unique<Buffer>();
  buffer->reserve(size);
  const std::shared_ptr<Buffer> owner(buffer.release(), [home = std::weak_ptr(spares_)](Buffer* used) {
    std::unique_ptr<Buffer> spare(used);
    if (const auto spares = home.lock()) spares->put(std::move(spare));
  });
  return {owner, owner->data()};
}

void Recycler::shrink() const {
  spares_->sift([&](const Buffer& spare) { return !spares_->needs.is_excessive(spare); });
}

}  // namespace sampan
