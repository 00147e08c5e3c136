#include "sampan/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "sampan/base/error.h"

namespace sampan {
namespace {

[[noreturn]] void refuse(const std::filesystem::path& path, int system_code, std::string_view reason) {
  throw Error(ErrorKind::kExternal, text("cannot read '{}': {}", path.native(), reason), system_code);
}

}  // namespace

void cannot_read(const std::filesystem::path& path, int system_code) {
  refuse(path, system_code, std::generic_category().message(system_code));
}

File::File(std::filesystem::path path) : path_(std::move(path)) {
  // Opening a pipe would otherwise wait for a writer.
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  if (descriptor_ < 0) cannot_read(path_, errno);

  struct stat status{};
  const int failure = fstat(descriptor_, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? EISDIR : 0;
  if (failure != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    if (failure != 0) cannot_read(path_, failure);
    refuse(path_, EINVAL, "it is a pipe or a device, not a regular file");
  }
  size_ = status.st_size;
}

File::~File() { close(descriptor_); }

void File::read(int64_t offset, std::span<std::byte> destination) const {
  while (!destination.empty()) {
    const ssize_t count = pread(descriptor_, destination.data(), destination.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) cannot_read(path_, errno);
    if (count == 0) refuse(path_, EIO, text("it had {} bytes, but now ends before byte {}", size_, offset));
    offset += count;
    destination = destination.subspan(count);
  }
}

std::string File::contents(int64_t limit) const {
  std::string bytes(std::min(size_, limit), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace sampan
