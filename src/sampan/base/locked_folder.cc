#include "sampan/base/locked_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <ranges>
#include <set>
#include <system_error>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/base/file.h"

namespace sampan {
namespace {

namespace fs = std::filesystem;

// Repeats a system call that a signal interrupts, and throws when it fails.
template <class Call>
auto checked(const fs::path& path, Call call) {
  while (true) {
    if (const auto result = call(); result >= 0) return result;
    if (errno != EINTR) cannot_write(path, errno);
  }
}

// Opens `path`, lets `write` have the descriptor, and syncs and closes it. Errors name `shown`.
template <class Write>
void write_synced(const fs::path& path, int flags, const fs::path& shown, Write write) {
  const int descriptor = checked(shown, [&] { return open(path.c_str(), flags | O_CLOEXEC, 0666); });
  try {
    write(descriptor);
    checked(shown, [&] { return fsync(descriptor); });
  } catch (...) {
    close(descriptor);
    throw;
  }
  if (close(descriptor) != 0 && errno != EINTR) cannot_write(shown, errno);
}

// The steps of one `replace_files`. Unless it is committed, its end takes them all back.
class Transaction {
 public:
  Transaction(fs::path folder, const fs::path& key)
      : folder_(std::move(folder)), stage_(folder_ / text(".{}.saving", key.native())) {
    fs::remove_all(stage_);
    fs::create_directory(stage_);
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  ~Transaction() {
    std::error_code error;
    for (const auto& [from, to] : moves_ | std::views::reverse) {
      fs::rename(to, from, error);
      if (error) return;  // The stage has the only copy of some old files.
    }
    for (const fs::path& made : new_folders_ | std::views::reverse) fs::remove(made, error);
    fs::remove_all(stage_, error);
  }

  void stage(const NewFile& file) const {
    const fs::path target = folder_ / file.name;
    const fs::path staged = stage_ / "new" / file.name;
    const fs::file_status old = fs::status(target);
    if (fs::exists(old) && !fs::is_regular_file(old))
      cannot_write(target, fs::is_directory(old) ? EISDIR : EINVAL);
    fs::create_directories(staged.parent_path());
    write_synced(staged, O_WRONLY | O_CREAT | O_EXCL, target, [&](int descriptor) {
      if (fs::exists(old)) fs::permissions(staged, old.permissions());
      for (std::string_view rest : file.pieces) {
        while (!rest.empty()) {
          rest.remove_prefix(checked(target, [&] { return write(descriptor, rest.data(), rest.size()); }));
        }
      }
    });
  }

  void move_out(const fs::path& name) {
    if (!fs::exists(fs::symlink_status(folder_ / name))) return;
    fs::create_directories((stage_ / "old" / name).parent_path());
    move(folder_ / name, stage_ / "old" / name);
    changed_.insert((folder_ / name).parent_path());
  }

  void move_in(const fs::path& name) {
    fs::path parent = folder_;
    changed_.insert(parent);
    for (const fs::path& step : name.parent_path()) {
      parent /= step;
      if (fs::create_directory(parent)) new_folders_.push_back(parent);
      changed_.insert(parent);
    }
    move(stage_ / "new" / name, folder_ / name);
  }

  // No later move reaches the disk before the earlier ones.
  void sync() {
    for (const fs::path& folder : std::exchange(changed_, {})) sync_folder(folder);
  }

  void commit() {
    moves_.clear();
    new_folders_.clear();
  }

 private:
  void move(const fs::path& from, const fs::path& to) {
    fs::rename(from, to);
    moves_.emplace_back(from, to);
  }

  fs::path folder_;
  fs::path stage_;
  std::vector<std::pair<fs::path, fs::path>> moves_;
  std::vector<fs::path> new_folders_;
  std::set<fs::path> changed_;
};

}  // namespace

void cannot_write(const fs::path& path, int system_code) {
  throw Error(ErrorKind::kExternal,
              text("cannot write '{}': {}", path.native(), std::generic_category().message(system_code)),
              system_code);
}

void sync_folder(const fs::path& folder) {
  write_synced(folder, O_RDONLY | O_DIRECTORY, folder, [](int /*descriptor*/) {});
}

LockedFolder::LockedFolder(fs::path path)
    : path_(std::move(path)),
      descriptor_(checked(path_, [&] { return open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); })) {
  try {
    checked(path_, [&] { return flock(descriptor_, LOCK_EX); });
  } catch (...) {
    close(descriptor_);
    throw;
  }
}

LockedFolder::~LockedFolder() {
  flock(descriptor_, LOCK_UN);  // Closing is not enough while a forked child shares the descriptor.
  close(descriptor_);
}

bool LockedFolder::holds(const NewFile& file) const {
  if (std::error_code ignored; !fs::is_regular_file(path_ / file.name, ignored)) return false;
  const File old(path_ / file.name);
  constexpr size_t kChunk = 1 << 16;
  std::string chunk;
  int64_t offset = 0;
  for (std::string_view rest : file.pieces) {
    if (std::ssize(rest) > old.size() - offset) return false;
    for (; !rest.empty(); rest.remove_prefix(chunk.size()), offset += std::ssize(chunk)) {
      chunk.resize(std::min(rest.size(), kChunk));
      old.read(offset, std::as_writable_bytes(std::span(chunk)));
      if (!rest.starts_with(chunk)) return false;
    }
  }
  return offset == old.size();
}

void LockedFolder::replace_files(const NewFile& key, std::span<const NewFile> parts) const {
  try {
    Transaction transaction(path_, key.name);
    transaction.stage(key);
    for (const NewFile& part : parts) transaction.stage(part);

    if (!parts.empty()) transaction.move_out(key.name);
    transaction.sync();
    for (const NewFile& part : parts) {
      transaction.move_out(part.name);
      transaction.move_in(part.name);
    }
    transaction.sync();
    transaction.move_in(key.name);
    if (parts.empty()) transaction.commit();  // The old key is gone, so there is no way back.
    transaction.sync();
    transaction.commit();
  } catch (const fs::filesystem_error& error) {
    cannot_write(path_ / key.name, error.code().value());
  }
}

}  // namespace sampan
