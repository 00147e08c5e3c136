#include "sampan/api/final_squeezes.h"

#include <algorithm>
#include <unordered_map>

namespace sampan {
namespace {

bool is_named(const Ints& axes, int64_t axis, int64_t rank) {
  return std::ranges::any_of(axes, [&](int64_t named) { return named == axis || named == axis - rank; });
}

// The axes of a squeeze whose rank is open, and cannot become 0, where generations differ. Otherwise nothing.
std::optional<Ints> open_axes(const BlockDesc& block, const OpDesc& op) {
  if ((op.type != "squeeze2" && op.type != "squeeze") || op.input("X").size() != 1) return std::nullopt;
  const VarDesc* x = block.vars.find(op.input("X")[0]);
  const Attribute* attribute = op.find_attribute("axes");
  const Ints* axes = attribute != nullptr ? std::get_if<Ints>(&attribute->value) : nullptr;
  const auto is_other = [](const Slot& slot) { return slot.name != "X" && !slot.variables.empty(); };
  if (x == nullptr || !x->tensor || axes == nullptr || std::ranges::any_of(op.inputs, is_other))
    return std::nullopt;

  const Ints& shape = x->tensor->shape;
  const int64_t rank = std::ssize(shape);
  bool is_open = false;
  bool keeps_one = false;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const bool may_go = axes->empty() || is_named(*axes, axis, rank);
    is_open |= may_go && shape[axis] < 0;
    keeps_one |= !may_go || shape[axis] > 1;
  }
  const auto in_range = [&](int64_t axis) { return -rank <= axis && axis < rank; };
  return is_open && keeps_one && std::ranges::all_of(*axes, in_range) ? std::optional(*axes) : std::nullopt;
}

class Uses {
 public:
  explicit Uses(const Program& program) : top_(program.blocks[0]) {
    for (const BlockDesc& block : program.blocks) {
      for (size_t position = 0; position < block.ops.size(); ++position) {
        for (const Slot& slot : block.ops[position].inputs) {
          for (const std::string& name : slot.variables) ++uses_[name].reads;
        }
        for (const Slot& slot : block.ops[position].outputs) {
          for (const std::string& name : slot.variables) {
            Use& use = uses_[name];
            use.writer = ++use.writes == 1 && &block == &top_ ? std::optional(position) : std::nullopt;
          }
        }
      }
    }
  }

  // The operator whose result goes nowhere but to the fetch of `name`, past the copies that saving adds.
  std::optional<size_t> source_of(std::string_view name) {
    for (size_t reader = top_.ops.size();;) {
      const Use& use = uses_[name];
      if (use.reads != 1 || !use.writer || *use.writer >= reader) return std::nullopt;
      const OpDesc& op = top_.ops[reader = *use.writer];
      if (op.output("Out").size() != 1 || op.output("Out")[0] != name) return std::nullopt;
      if ((op.type != "scale" && op.type != "assign") || op.input("X").size() != 1) return reader;
      name = op.input("X")[0];
    }
  }

  bool is_read(std::span<const std::string> names) {
    return std::ranges::any_of(names, [&](const std::string& name) { return uses_[name].reads > 0; });
  }

 private:
  struct Use {
    int64_t reads = 0;
    int64_t writes = 0;
    std::optional<size_t> writer;  // Its position in block 0, if there is no other.
  };

  const BlockDesc& top_;
  std::unordered_map<std::string_view, Use> uses_;
};

}  // namespace

std::optional<Program> FinalSqueezes::take_from(const Program& program) {
  const BlockDesc& top = program.blocks[0];
  if (std::none_of(top.ops.begin(), top.ops.end(), [&](const OpDesc& op) { return open_axes(top, op); }))
    return std::nullopt;

  std::optional<Program> edited;
  Uses uses(program);
  const std::vector<std::string> fetches = fetch_names(program);
  for (size_t output = 0; output < fetches.size(); ++output) {
    const std::optional<size_t> position = uses.source_of(fetches[output]);
    if (!position) continue;
    const OpDesc& op = top.ops[*position];
    std::optional<Ints> axes = open_axes(top, op);
    if (!axes || uses.is_read(op.output("XShape"))) continue;
    if (!edited) edited = program;
    edited->blocks[0].ops[*position] = {
        "assign", {{"X", {op.input("X")[0]}}}, {{"Out", {op.output("Out")[0]}}}};
    squeezes_.push_back({output, std::move(*axes)});
  }
  return edited;
}

Ints FinalSqueezes::Squeeze::shape_after(const Ints& shape) const {
  Ints kept;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool named = is_named(axes, axis, std::ssize(shape));
    const bool goes = shape[axis] < 0 ? named : shape[axis] == 1 && (named || axes.empty());
    if (!goes) kept.push_back(shape[axis]);
  }
  return kept;
}

void FinalSqueezes::apply(std::vector<TensorSpec>& outputs) const {
  for (const Squeeze& squeeze : squeezes_) {
    Ints& shape = outputs[squeeze.output].shape;
    shape = squeeze.shape_after(shape);
  }
}

void FinalSqueezes::apply(std::vector<LodTensor>& results) const {
  for (const Squeeze& squeeze : squeezes_) {
    Tensor& tensor = results[squeeze.output].tensor;
    tensor = tensor.reshaped(squeeze.shape_after(tensor.shape()));
  }
}

}  // namespace sampan
