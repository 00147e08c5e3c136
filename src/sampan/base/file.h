// The one way to the contents of files. Failures are kExternal errors with errno and the path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <span>
#include <string>

namespace sampan {

[[noreturn]] void cannot_read(const std::filesystem::path& path, int system_code);

// A regular file, open for reading. Folders, pipes and devices are refused without blocking: they have no
// size to check a length against.
class File {
 public:
  explicit File(std::filesystem::path path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // As it was when the file was opened.
  int64_t size() const { return size_; }

  // Fills all of `destination`, or throws.
  void read(int64_t offset, std::span<std::byte> destination) const;
  // The first `limit` bytes, or as many as there are.
  std::string contents(int64_t limit = std::numeric_limits<int64_t>::max()) const;

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

}  // namespace sampan
