#include "sampan/formats/content.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sampan/base/error.h"

namespace sampan {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  Content content;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "\0\0\0\0"sv, Content::kWeights},  // The version of the first record.
    {0, "version https://git-lfs", Content::kLfsPointer},
    {0, "PK\3\4", Content::kArchive},
    {0, "\x1f\x8b", Content::kArchive},  // gzip
    {0, "\3757zXZ", Content::kArchive},
    {0, "BZh", Content::kArchive},
    {0, "\x28\xb5\x2f\xfd", Content::kArchive},  // Zstandard
    {257, "ustar", Content::kArchive},
    {0, "\x80\2", Content::kPickle},
    {0, "\x80\3", Content::kPickle},
    {0, "\x80\4", Content::kPickle},
    {0, "\x80\5", Content::kPickle},
    {0, "\x08", Content::kOnnx},  // The tag of `ir_version`.
});

// The tag of `blocks`, a length, then `idx` = 0. The tag alone is a newline and the length can be a brace,
// so it takes all three to tell a ProgramDesc from JSON.
bool opens_block_zero(std::string_view head) {
  if (!head.starts_with('\n')) return false;
  size_t last = 1;
  while (last < head.size() && (head[last] & 0x80) != 0) ++last;
  return last < head.size() && head.substr(last + 1).starts_with("\x08\0"sv);
}

std::string_view describe(Content content) {
  switch (content) {
    case Content::kProgramDesc: return "a Paddle program";
    case Content::kJson: return "JSON, such as a Paddle 3 program";
    case Content::kWeights: return "a Paddle weights file";
    case Content::kEmpty: return "an empty file";
    case Content::kLfsPointer: return "a Git LFS pointer; run `git lfs pull` to fetch the real file";
    case Content::kHtml: return "an HTML page, probably from a failed download";
    case Content::kArchive: return "an archive; unpack it first";
    case Content::kOnnx: return "an ONNX model";
    case Content::kPickle:
      return "a Python pickle, such as a .pdparams checkpoint; export the model for inference first";
    case Content::kUnknown: break;
  }
  return "some other kind of file";
}

}  // namespace

Content identify(std::string_view head) {
  head = head.substr(0, kHeadSize);
  if (head.empty()) return Content::kEmpty;
  if (opens_block_zero(head)) return Content::kProgramDesc;
  for (const auto& [offset, bytes, content] : kSignatures) {
    if (head.substr(std::min(offset, head.size())).starts_with(bytes)) return content;
  }
  head = without_byte_order_mark(head);
  head.remove_prefix(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
  if (head.starts_with('{') || head.starts_with('[')) return Content::kJson;
  return head.starts_with('<') ? Content::kHtml : Content::kUnknown;
}

void wrong_content(Content content, std::string_view wanted) {
  invalid("expected {}, but this appears to be {}", wanted, describe(content));
}

std::string_view without_byte_order_mark(std::string_view bytes) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return bytes.substr(bytes.starts_with(kMark) ? kMark.size() : 0);
}

}  // namespace sampan
