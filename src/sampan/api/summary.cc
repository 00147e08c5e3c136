#include "sampan/api/summary.h"

#include <algorithm>

#include "sampan/api/signature.h"
#include "sampan/base/error.h"
#include "sampan/formats/model_files.h"
#include "sampan/ir/tape.h"
#include "sampan/program/edit.h"

namespace sampan {
namespace {

// The program with its weights as further feeds, so that it lowers without their values.
Program without_weights(Program program) {
  auto column = std::ssize(feed_names(program));
  for (const VarDesc* var : stored_variables(program)) {
    program.blocks[0].ops.push_back(
        {"feed", {{"X", {"feed"}}}, {{"Out", {var->name}}}, {{"col", AttrType::kInt, column++}}});
  }
  return program;
}

std::optional<double> count_flops(const LoweredProgram& lowered, const std::map<std::string, Ints>& shapes) {
  Ints symbols;
  for (TensorSpec& input : signature_of(lowered).inputs) {
    if (const auto given = shapes.find(input.name); given != shapes.end()) {
      if (given->second.size() != input.shape.size()) {
        invalid("the input '{}' must be {}, but it is {}", input.name, to_string(input.shape),
                to_string(given->second));
      }
      input.shape = given->second;
    }
    if (!input.shape.empty() && input.shape[0] < 0) input.shape[0] = 1;
    symbols.insert(symbols.end(), input.shape.begin(), input.shape.end());
    symbols.insert(symbols.end(), input.lod_level, 2);  // The offsets of one sequence.
  }
  if (std::ranges::any_of(symbols, [](int64_t size) { return size < 0; })) return std::nullopt;

  double flops = 0;
  for (const Value value : lowered.graph->sorted()) {
    flops += static_cast<double>(evaluate(value.primitive()->flops(value), symbols).value_or(0));
  }
  return flops;
}

std::vector<ListedVariable> list_variables(const Program& program, int block,
                                           const std::vector<Slot>& slots) {
  std::vector<ListedVariable> listed;
  for (const Slot& slot : slots) {
    for (const std::string& name : slot.variables) {
      ListedVariable& entry = listed.emplace_back(ListedVariable{slot.name, name});
      const VarDesc* var = find_var_recursive(program, block, name);
      if (var != nullptr && var->tensor)
        entry.type = text("{}{}", name_of(var->tensor->dtype), to_string(var->tensor->shape));
    }
  }
  return listed;
}

}  // namespace

Summary summarize(const std::filesystem::path& path, const std::map<std::string, Ints>& shapes) {
  Summary summary{locate_model(path).program};
  const Program program = read_program(summary.file, Purpose::kRunning);
  summary.format = program.format == ProgramFormat::kPir ? "PIR" : "ProgramDesc";
  Signature signature = signature_of(program);
  summary.inputs = std::move(signature.inputs);
  summary.outputs = std::move(signature.outputs);
  for (const auto& [name, shape] : shapes) {
    if (std::ranges::count(summary.inputs, name, &TensorSpec::name) > 0) continue;
    invalid("the model has no input '{}'; its inputs are {}", name, quoted_names(summary.inputs));
  }

  for (const BlockDesc& block : program.blocks) {
    for (const OpDesc& op : block.ops) ++summary.operators[op.type];
  }
  for (const VarDesc* var : stored_variables(program)) {
    if (!var->tensor || std::ranges::count(var->tensor->shape, -1) > 0) continue;
    summary.parameters += element_count(var->tensor->shape);
    summary.parameter_bytes += byte_count(var->tensor->dtype, var->tensor->shape);
  }

  summary.unsupported = find_unsupported(program);
  if (!summary.unsupported.empty()) return summary;
  LoweredProgram lowered;
  try {
    lowered = lower_program(without_weights(program), {});
  } catch (const Error& error) {
    summary.unsupported.emplace_back(error.what());
    return summary;
  }
  summary.flops = count_flops(lowered, shapes);
  return summary;
}

std::vector<ListedOperator> list_operators(const std::filesystem::path& path) {
  const Program program = read_program(locate_model(path).program);
  std::vector<ListedOperator> listed;
  for (int block = 0; block < std::ssize(program.blocks); ++block) {
    int64_t position = 0;
    for (const OpDesc& op : program.blocks[block].ops) {
      listed.push_back({block, position++, op.type, list_variables(program, block, op.inputs),
                        list_variables(program, block, op.outputs)});
    }
  }
  return listed;
}

}  // namespace sampan
