// Paddle programs as plain structs, whichever generation of file they came from. They describe what a
// file says, valid or not; checking an operator against its schema is the lowering's job.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "sampan/base/dtype.h"
#include "sampan/base/tensor.h"
#include "sampan/program/distribution.h"
#include "sampan/program/named_list.h"
#include "sampan/program/shared_list.h"
#include "sampan/program/stable_list.h"

namespace sampan {

// The values of both enums are Paddle's codes.
enum class AttrType : uint8_t {
  kInt,
  kFloat,
  kString,
  kInts,
  kFloats,
  kStrings,
  kBool,
  kBools,
  kBlock,
  kLong,
  kBlocks,
  kLongs,
  kFloat64s,
  kVar,
  kVars,
  kFloat64,
  kScalar,
  kScalars,
};

enum class VarKind : uint8_t {
  kDenseTensor = 7,
  kSelectedRows = 8,
  kFeedMinibatch = 9,
  kFetchList = 10,
  kStepScopes = 11,
  kLodRankTable = 12,
  kTensorArray = 13,
  kPlaceList = 14,
  kReader = 15,
  kRaw = 17,
  kTuple = 18,
  kString = 25,
  kStrings = 26,
  kVocab = 27,
  kFeedList = 28,
  kSparseCoo = 30,
  kSparseCsr = 31,
};

// Numbers are held at full width, and booleans and block indices as integers: files disagree about
// the type of one and the same attribute.
using AttrValue =
    std::variant<int64_t, double, std::string, Ints, std::vector<double>, std::vector<std::string>>;

// Single values as one list: of strings, of integers, or of doubles where any number is one. Throws when
// the items are lists themselves, or mix strings and numbers.
AttrValue list_of(std::span<const AttrValue> items);

// A field of a ProgramDesc file that no member holds: one that is newer than Sampan, or retired. It is
// carried along, so that the file can be written back as it was.
struct KeptField {
  uint32_t number = 0;
  uint32_t follows = 0;  // The number of the last field before it that a member does hold, or 0.
  std::string bytes;     // With the tag.
};
using KeptFields = std::vector<KeptField>;

enum class ScalarKind : uint8_t { kBool = 1, kInteger = 2, kReal = 3, kComplex = 4 };

// The kinds of attribute that PIR has, and a ProgramDesc holds as plain integers or strings.
enum class PirForm : uint8_t { kPlain, kIntArray, kDType, kPlace, kLayout };

struct Attribute {
  std::string name;
  AttrType type = AttrType::kInt;
  AttrValue value;
  // For kScalar and kScalars, the kind of each scalar; without them, integers and reals as `value` has them.
  // A complex one is two items of a list of doubles.
  std::vector<ScalarKind> scalar_kinds;
  KeptFields kept;
  PirForm pir_form = PirForm::kPlain;
};

// A named argument of an operator, and the variables passed there.
struct Slot {
  std::string name;
  std::vector<std::string> variables;
  KeptFields kept;
};

// Stands in a slot for "no variable".
constexpr std::string_view kEmptyVariable = "@EMPTY@";
// Stands for a variable that gets a name of its own when the operator is created.
constexpr std::string_view kTempVariable = "@TEMP@";
constexpr std::string_view kGradSuffix = "@GRAD";
constexpr std::string_view kZeroSuffix = "@ZERO";  // Of a variable that is filled with zeros.
constexpr std::string_view kNewGradSuffix = "@NEWGRAD@";

// Tells descs apart within a process. A copy gets an id of its own, and keeps the original id.
struct DescIds {
  DescIds() = default;
  DescIds(const DescIds& other) : original(other.original) {}
  DescIds(DescIds&&) noexcept = default;
  DescIds& operator=(const DescIds& other) { return *this = DescIds(other); }
  DescIds& operator=(DescIds&& other) noexcept {
    original = other.original;
    return *this;
  }
  ~DescIds() = default;

  static uint64_t next();

  uint64_t own = next();
  uint64_t original = own;
};

struct OpDesc {
  std::string type;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  SharedList<Attribute> attributes;
  std::optional<bool> is_target;
  KeptFields kept;
  DescIds ids;

  // Null when absent.
  const Attribute* find_attribute(std::string_view name) const;
  // The variables in a slot; none when the slot is absent.
  std::span<const std::string> input(std::string_view slot) const;
  std::span<const std::string> output(std::string_view slot) const;
};

struct TensorDesc {
  DType dtype = DType::kFloat32;
  Ints shape;  // -1 is unknown
  int lod_level = 0;
  bool states_lod_level = false;  // A saved file has the level even if it is 0.
  // The file's own sizes, where any is below -1. They are saved as long as they agree with `shape`.
  Ints stated_shape;
};

struct VarDesc {
  std::string name;
  VarKind kind = VarKind::kDenseTensor;
  std::optional<TensorDesc> tensor;  // Absent when the kind holds no tensor, or the file does not say.
  bool persistable = false;
  // Whether these are present shows in the API, and in a saved file.
  std::optional<bool> need_check_feed;
  std::optional<bool> is_parameter;
  std::optional<bool> stop_gradient;
  std::vector<TensorDesc> reader_tensors;  // In place of `tensor`, for a reader.
  std::vector<Attribute> attributes;       // Each an int, a string or a list of ints.
  bool states_persistable = false;         // A saved file has the flag even if it is false.
  KeptFields kept;
  // Among these are the description for an earlier kind, and one whose element type is no DType.
  KeptFields kept_of_type;
  DescIds ids;
  OnDemand<TensorDistAttr> dist_attr;
  std::vector<std::pair<VarKind, TensorDesc>> earlier_tensors;  // Set aside by `set_kind`, and not saved.
};

struct BlockDesc {
  int parent = -1;  // An earlier block, or -1 in block 0.
  NamedList<VarDesc> vars;
  StableList<OpDesc> ops;
  int forward_block = -1;             // In a gradient block, the block that it is the gradient of.
  bool states_forward_block = false;  // A saved file has the index even if it is -1.
  KeptFields kept;
};

enum class ProgramFormat : uint8_t { kProgramDesc, kPir };

// The revision of an operator's definition that a program was written for.
struct OpVersion {
  std::string type;
  int version = 0;
};

struct Program {
  ProgramFormat format = ProgramFormat::kProgramDesc;
  StableList<BlockDesc> blocks;    // At least one.
  std::optional<int64_t> version;  // major·10^6 + minor·10^3 + patch, but 0 in many files.
  std::optional<std::vector<OpVersion>> op_versions;
  KeptFields kept;
};

// The variables that block 0's `feed` operators write and its `fetch` operators read, in column order.
// Throws when such an operator is malformed.
std::vector<std::string> feed_names(const Program& program);
std::vector<std::string> fetch_names(const Program& program);

// The variables that a weights file holds, in its order: block 0's persistable ones, used or not, sorted
// bytewise by name. Those of a kind that is never saved, such as the feed and fetch lists, are left out.
std::vector<const VarDesc*> stored_variables(const Program& program);

// The values of a program's persistable variables, by name.
using Weights = std::unordered_map<std::string, Tensor>;

}  // namespace sampan
