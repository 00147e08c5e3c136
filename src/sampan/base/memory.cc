#include "sampan/base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/base/flags.h"
#include "sampan/base/integers.h"
#include "sampan/base/shelf.h"

namespace sampan {
namespace {

// From here up a mapping of its own is worth its system calls.
constexpr int64_t kSmallestMapped = int64_t{256} << 10;
// A recycler keeps nothing larger, so one huge result does not stay resident.
constexpr int64_t kLargestRecycled = int64_t{64} << 20;

[[noreturn]] void out_of_memory(int64_t size) {
  fail(ErrorKind::kResourceExhausted, "out of memory: cannot allocate {} bytes", size);
}

std::atomic<int64_t> bytes_in_use = 0;

// Before `more` bytes are taken. The system would rather grant them and later kill the process.
void check_limit(int64_t more) {
  static const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const auto limit = static_cast<int64_t>(physical * flags().fraction_of_cpu_memory_to_use.real());
  if (more <= limit - bytes_in_use) return;
  fail(ErrorKind::kResourceExhausted,
       "out of memory: cannot allocate {} bytes, with {} in use and a limit of {} "
       "(FLAGS_fraction_of_cpu_memory_to_use)",
       more, bytes_in_use.load(), limit);
}

std::byte* checked_mapping(void* address, int64_t size) {
  if (address == MAP_FAILED) out_of_memory(size);
  madvise(address, size, MADV_HUGEPAGE);  // Only a hint: fewer faults and TLB misses where it is taken.
  return static_cast<std::byte*>(address);
}

}  // namespace

Buffer::Buffer(int64_t size) {
  SAMPAN_ASSERT(size >= 0);
  check_limit(size);
  if (size >= kSmallestMapped) {
    data_ = checked_mapping(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                            size);
  } else {
    data_ = static_cast<std::byte*>(std::aligned_alloc(kAlignment, round_up(size + (size == 0), kAlignment)));
    if (data_ == nullptr) out_of_memory(size);
  }
  size_ = size;
  bytes_in_use += size;
  poison();
}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  Buffer(std::move(other)).swap(*this);
  return *this;
}

Buffer::~Buffer() {
  if (size_ > 0) bytes_in_use -= size_;
  if (size_ >= kSmallestMapped) {
    munmap(data_, size_);
  } else {
    std::free(data_);
  }
}

void Buffer::reserve(int64_t size) {
  if (size <= size_ && data_ != nullptr) return;
  if (size_ >= kSmallestMapped) {
    check_limit(size - size_);
    data_ = checked_mapping(mremap(data_, size_, size, MREMAP_MAYMOVE), size);
    bytes_in_use += size - std::exchange(size_, size);
  } else {
    *this = Buffer(size);
  }
}

void Buffer::poison() const {
  if (flags().init_allocated_mem.enabled()) std::fill_n(data_, size_, std::byte{0xFF});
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
  if (size < kSmallestMapped || size > kLargestRecycled || flags().use_system_allocator.enabled()) {
    return allocate_shared_bytes(size);
  }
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
