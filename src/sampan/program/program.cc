#include "sampan/program/program.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "sampan/base/error.h"

namespace sampan {
namespace {

std::span<const std::string> variables_in(const std::vector<Slot>& slots, std::string_view name) {
  const auto found = std::ranges::find(slots, name, &Slot::name);
  if (found == slots.end()) return {};
  return found->variables;
}

// Files list these operators in any order. Pruning leaves gaps among the columns, which mean nothing.
std::vector<std::string> names_by_column(const Program& program, std::string_view type,
                                         std::vector<Slot> OpDesc::* side, std::string_view slot) {
  std::map<int64_t, std::string> columns;
  const StableList<OpDesc>& ops = program.blocks[0].ops;
  for (size_t index = 0; index < ops.size(); ++index) {
    const OpDesc& op = ops[index];
    if (op.type != type) continue;
    const std::string where = text("{} (block 0, op {})", type, index);
    const auto variables = variables_in(op.*side, slot);
    if (variables.size() != 1) invalid("{}: {} needs 1 variable, but has {}", where, slot, variables.size());
    const Attribute* attribute = op.find_attribute("col");
    const int64_t* column = attribute ? std::get_if<int64_t>(&attribute->value) : nullptr;
    if (!column || *column < 0) invalid("{}: 'col' must be an integer, 0 or more", where);
    if (const auto [taken, fresh] = columns.emplace(*column, variables[0]); !fresh) {
      invalid("{}: '{}' and '{}' both have column {}", where, taken->second, variables[0], *column);
    }
  }
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (auto& [column, name] : columns) names.push_back(std::move(name));
  return names;
}

bool is_saved(VarKind kind) {
  return kind != VarKind::kFeedMinibatch && kind != VarKind::kFetchList && kind != VarKind::kRaw &&
         kind != VarKind::kReader;
}

}  // namespace

AttrValue list_of(std::span<const AttrValue> items) {
  Ints integers;
  std::vector<double> numbers;
  std::vector<std::string> strings;
  for (const AttrValue& item : items) {
    if (const auto* integer = std::get_if<int64_t>(&item)) {
      integers.push_back(*integer);
      numbers.push_back(static_cast<double>(*integer));
    }
    if (const auto* number = std::get_if<double>(&item)) numbers.push_back(*number);
    if (const auto* string = std::get_if<std::string>(&item)) strings.push_back(*string);
  }
  if (integers.size() == items.size()) return integers;
  if (numbers.size() == items.size()) return numbers;
  if (strings.size() == items.size()) return strings;
  invalid("a list must hold only numbers or only strings");
}

uint64_t DescIds::next() {
  static std::atomic<uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

const Attribute* OpDesc::find_attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

std::span<const std::string> OpDesc::input(std::string_view slot) const { return variables_in(inputs, slot); }

std::span<const std::string> OpDesc::output(std::string_view slot) const {
  return variables_in(outputs, slot);
}

std::vector<std::string> feed_names(const Program& program) {
  return names_by_column(program, "feed", &OpDesc::outputs, "Out");
}

std::vector<std::string> fetch_names(const Program& program) {
  return names_by_column(program, "fetch", &OpDesc::inputs, "X");
}

std::vector<const VarDesc*> stored_variables(const Program& program) {
  std::vector<const VarDesc*> stored;
  for (const VarDesc& var : program.blocks[0].vars) {
    if (var.persistable && is_saved(var.kind)) stored.push_back(&var);
  }
  std::ranges::sort(stored, {}, &VarDesc::name);
  return stored;
}

}  // namespace sampan
