// Writes a set of files that only make sense together. Failures are kExternal errors with errno and the path.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace sampan {

struct NewFile {
  std::filesystem::path name;  // Inside the folder, perhaps in a subfolder.
  std::vector<std::string_view> pieces;
};

// A folder that no other LockedFolder, in any thread or process, holds at the same time.
class LockedFolder {
 public:
  // Waits for its turn.
  explicit LockedFolder(std::filesystem::path path);
  LockedFolder(const LockedFolder&) = delete;
  LockedFolder& operator=(const LockedFolder&) = delete;
  ~LockedFolder();

  // Whether the file is there with just these contents.
  bool holds(const NewFile& file) const;

  // Puts in place `key`, through which readers find the `parts`, and those parts. Everything is written and
  // synced in the subfolder ".KEY.saving" first. A failure leaves the folder as it was.
  //
  // Without parts, one rename follows. With them, the old key is moved out first and the new one moved in
  // last, so a kill leaves the old set, the new set, or no key; never a key with another's parts. It also
  // leaves the subfolder, with every file that was moved out, until the next call for that key.
  void replace_files(const NewFile& key, std::span<const NewFile> parts) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

[[noreturn]] void cannot_write(const std::filesystem::path& path, int system_code);

// Makes the changes to a folder's entries durable.
void sync_folder(const std::filesystem::path& folder);

}  // namespace sampan
