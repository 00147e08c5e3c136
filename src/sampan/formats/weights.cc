// Paddle's weight records. Each is: u32 version, u64 count of LoD levels, the levels (u64 length in bytes,
// then offsets), u32 version, i32 length of a TensorDesc, that message, and the elements. A sparse table has,
// in place of the LoD, a u64 count of ids, those as i64, and its i64 height.
#include "sampan/formats/weights.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/base/file.h"
#include "sampan/formats/checks.h"
#include "sampan/formats/content.h"
#include "sampan/formats/model_files.h"
#include "sampan/formats/program_desc.h"
#include "sampan/program/sparse_table.h"

namespace sampan {
namespace {

static_assert(std::endian::native == std::endian::little, "records are copied as they are stored");

using Variables = std::span<const VarDesc* const>;

// A position in a file or in memory that cannot move past the end.
class Cursor {
 public:
  using Read = std::function<void(int64_t offset, std::span<std::byte> destination)>;

  Cursor(int64_t size, Read read) : size_(size), read_(std::move(read)) {}

  int64_t offset() const { return offset_; }
  int64_t remaining() const { return size_ - offset_; }

  void require(uint64_t count) const {
    if (std::cmp_greater(count, remaining())) {
      invalid("truncated: {} bytes are needed at byte {}, but the file ends at byte {}", count, offset_,
              size_);
    }
  }

  void skip(uint64_t count) {
    require(count);
    offset_ += static_cast<int64_t>(count);
  }

  void read(std::span<std::byte> destination) {
    const int64_t start = offset_;
    skip(destination.size());
    read_(start, destination);
  }

  template <class Integer>
  Integer integer() {
    Integer value{};
    read(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  std::string bytes(uint64_t count) {
    require(count);
    std::string result(count, '\0');
    read(std::as_writable_bytes(std::span(result)));
    return result;
  }

 private:
  int64_t size_;
  int64_t offset_ = 0;
  Read read_;
};

void read_version(Cursor& cursor) {
  const int64_t offset = cursor.offset();
  if (const auto version = cursor.integer<uint32_t>(); version != 0) {
    invalid("expected record version 0 at byte {}, but found {}", offset, version);
  }
}

void skip_lod(Cursor& cursor) {
  for (auto levels = cursor.integer<uint64_t>(); levels > 0; --levels)
    cursor.skip(cursor.integer<uint64_t>());
}

Ints read_ids(Cursor& cursor) {
  const auto count = cursor.integer<uint64_t>();
  cursor.require(count);  // First, so that the product cannot overflow.
  cursor.require(count * sizeof(int64_t));
  Ints ids(count);
  cursor.read(std::as_writable_bytes(std::span(ids)));
  return ids;
}

TensorDesc read_header(Cursor& cursor) {
  read_version(cursor);
  const auto length = cursor.integer<uint32_t>();
  const int64_t offset = cursor.offset();
  return parse_tensor_desc(cursor.bytes(length), offset);
}

// Paddle's quantisation declares float32 where it stores integers, and a vector where it stores a row of
// scales or a 0-D one.
bool fits(const TensorDesc& stored, const TensorDesc& declared) {
  const bool is_quantized =
      declared.dtype == DType::kFloat32 && (stored.dtype == DType::kInt8 || stored.dtype == DType::kInt16);
  const bool are_scales = declared.shape.size() == 1 && (stored.shape == Ints{1, declared.shape[0]} ||
                                                         (stored.shape.empty() && declared.shape[0] == 1));
  const auto allows = [](int64_t size, int64_t wanted) { return size == wanted || wanted == -1; };
  return (stored.dtype == declared.dtype || is_quantized) &&
         (are_scales || std::ranges::equal(stored.shape, declared.shape, allows));
}

std::string describe(const TensorDesc& tensor) {
  return text("{} {}", name_of(tensor.dtype), to_string(tensor.shape));
}

// A size that overflows is the file's fault, and not a lack of memory.
int64_t claimed_bytes(const TensorDesc& stored) {
  try {
    return byte_count(stored.dtype, stored.shape);
  } catch (const Error& error) {
    invalid("{}", error.what());
  }
}

bool is_sparse(const VarDesc& var) { return var.kind == VarKind::kSelectedRows; }

// A sparse table declares its height, and holds any number of rows.
TensorDesc declared_type(const VarDesc& var) {
  if (var.kind != VarKind::kDenseTensor && !is_sparse(var))
    unimplemented(
        "only dense tensors and sparse tables can be weights, but this is another kind of variable");
  if (!var.tensor) invalid("the program gives it no type");
  TensorDesc type = *var.tensor;
  if (is_sparse(var) && !type.shape.empty()) type.shape[0] = -1;
  return type;
}

// `offset` is that of its record.
Tensor read_tensor(Cursor& cursor, const TensorDesc& declared, int64_t offset) {
  TensorDesc stored = read_header(cursor);
  if (!fits(stored, declared)) {
    invalid("the program declares {}, but the record at byte {} holds {}; are these another model's weights?",
            describe(declared), offset, describe(stored));
  }
  cursor.require(claimed_bytes(stored));
  Tensor tensor(stored.dtype, std::move(stored.shape));
  cursor.read({tensor.data(), static_cast<size_t>(tensor.bytes())});
  return tensor;
}

void read_record(Cursor& cursor, const VarDesc& var, Weights& weights) {
  const TensorDesc declared = declared_type(var);
  const int64_t offset = cursor.offset();
  read_version(cursor);
  if (is_sparse(var)) {
    put_table(weights, var.name,
              {read_ids(cursor), cursor.integer<int64_t>(), read_tensor(cursor, declared, offset)});
  } else {
    skip_lod(cursor);
    weights.emplace(var.name, read_tensor(cursor, declared, offset));
  }
}

void check_content(Cursor cursor) {
  const Content content = identify(cursor.bytes(std::min(cursor.remaining(), kHeadSize)));
  if (content != Content::kWeights && content != Content::kUnknown) wrong_content(content, "Paddle weights");
}

// All that `cursor` holds must be the records of `variables`, in order.
void read_records(Cursor cursor, Variables variables, Weights& weights) {
  check_content(cursor);
  for (size_t index = 0; index < variables.size(); ++index) {
    const VarDesc& var = *variables[index];
    if (cursor.remaining() == 0) {
      invalid("the program needs {} tensors, but the file ends at byte {} after {}, before '{}'",
              variables.size(), cursor.offset(), index, var.name);
    }
    try {
      read_record(cursor, var, weights);
    } catch (const Error& error) {
      throw error.within(text("weight '{}'", var.name));
    }
  }
  if (cursor.remaining() > 0) {
    invalid("{} bytes are left over after the last weight, '{}'; are these another model's weights?",
            cursor.remaining(), variables.back()->name);
  }
}

void read_file(const std::filesystem::path& path, Variables variables, Weights& weights) {
  const File file(path);
  try {
    read_records({file.size(), std::bind_front(&File::read, &file)}, variables, weights);
  } catch (const Error& error) {
    throw error.within(path.native());
  }
}

template <class Integer>
std::string bytes_of(Integer value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// What a record has between its two versions.
std::string lod_or_ids(const VarDesc& var, const Weights& weights) {
  if (!is_sparse(var)) return bytes_of(uint64_t{0});
  const std::optional<SparseTable> table = find_table(weights, var.name);
  if (!table) invalid("the program declares a sparse table, but its value is dense");
  std::string bytes = bytes_of(uint64_t{table->ids.size()});
  for (const int64_t id : table->ids) bytes += bytes_of(id);
  return bytes + bytes_of(table->height);
}

WeightRecord record_of(const VarDesc& var, const Weights& weights) {
  const TensorDesc declared = declared_type(var);
  const auto found = weights.find(var.name);
  if (found == weights.end() || !found->second.defined()) invalid("it has no value");
  const Tensor& tensor = found->second;
  const TensorDesc given{tensor.dtype(), checked_shape(tensor.shape())};
  if (!fits(given, declared)) {
    invalid("the program declares {}, but its value is {}", describe(declared), describe(given));
  }
  const std::string desc = serialize_tensor_desc(given);
  const std::string version = bytes_of(uint32_t{0});
  return {&var,
          version + lod_or_ids(var, weights) + version + bytes_of(static_cast<int32_t>(desc.size())) + desc,
          {tensor.as<const char>(), static_cast<size_t>(tensor.bytes())}};
}

}  // namespace

std::filesystem::path file_name_in(const std::filesystem::path& folder, const VarDesc& var) {
  const std::filesystem::path name = var.name;
  if (name.empty() || name.is_absolute() || std::count(name.begin(), name.end(), "..") != 0) {
    invalid("{}: the weight '{}' does not name a file inside this folder", folder.native(), var.name);
  }
  return name.lexically_normal();
}

Weights read_weights(const Program& program, const std::filesystem::path& file_or_folder) {
  const std::vector<const VarDesc*> variables = stored_variables(program);
  Weights weights;
  if (std::error_code ignored; std::filesystem::is_directory(file_or_folder, ignored)) {
    for (const VarDesc* var : variables)
      read_file(file_or_folder / file_name_in(file_or_folder, *var), {&var, 1}, weights);
  } else if (!variables.empty()) {
    read_file(file_or_folder, variables, weights);
  }
  return weights;
}

Weights parse_weights(const Program& program, std::string_view bytes) {
  const std::vector<const VarDesc*> variables = stored_variables(program);
  const auto copy = [&](int64_t offset, std::span<std::byte> destination) {
    std::ranges::copy(std::as_bytes(std::span(bytes)).subspan(offset, destination.size()),
                      destination.begin());
  };
  Weights weights;
  if (!variables.empty()) read_records({std::ssize(bytes), copy}, variables, weights);
  return weights;
}

std::vector<WeightRecord> weight_records(const Program& program, const Weights& weights) {
  std::vector<WeightRecord> records;
  for (const VarDesc* var : stored_variables(program)) {
    try {
      records.push_back(record_of(*var, weights));
    } catch (const Error& error) {
      throw error.within(text("weight '{}'", var->name));
    }
  }
  return records;
}

std::string serialize_weights(const Program& program, const Weights& weights) {
  std::string bytes;
  for (const WeightRecord& record : weight_records(program, weights)) {
    bytes.append(record.header).append(record.elements);
  }
  return bytes;
}

}  // namespace sampan
