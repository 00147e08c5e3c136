#include "sampan/api/diff.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sampan/base/error.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/schema.h"

namespace sampan {
namespace {

// A variable just after an operator has written it.
struct Probe {
  size_t op;
  Difference difference;
};

double distance(const Tensor& ours, const Tensor& reference) {
  if (ours.shape() != reference.shape()) return std::numeric_limits<double>::infinity();
  double error = 0;
  double size = 0;
  for (int64_t i = 0; i < reference.count(); ++i) {
    const auto a = load_element<double>(ours.dtype(), ours.data(), i);
    const auto b = load_element<double>(reference.dtype(), reference.data(), i);
    if (std::isfinite(a) && std::isfinite(b)) {
      error += (a - b) * (a - b);
      size += b * b;
    } else if (a != b && !(std::isnan(a) && std::isnan(b))) {
      return std::numeric_limits<double>::infinity();
    }
  }
  return std::sqrt(size > 0 ? error / size : error);
}

// The main result of each operator. A loop's are seen at the operators that read them.
std::vector<Probe> find_probes(const Program& program) {
  std::vector<Probe> probes;
  const StableList<OpDesc>& ops = program.blocks[0].ops;
  for (size_t index = 0; index < ops.size(); ++index) {
    const OpDesc& op = ops[index];
    const OpSchema* schema = OpRegistry::builtin().find(op.type);
    if (schema == nullptr || is_feed_or_fetch(op) || op.find_attribute("sub_block") != nullptr) continue;
    const auto main = std::ranges::find_if(
        schema->outputs, [](const SlotSchema& slot) { return slot.arity != Arity::kOptional; });
    if (main == schema->outputs.end()) continue;
    for (const std::string& variable : op.output(main->name))
      probes.push_back({index, {operator_label(op, 0, index), variable}});
  }
  return probes;
}

// `program` up to the last of `probes`, fetching those alone. Each is copied, as it may be written again.
Program probed(const Program& program, std::span<const Probe> probes) {
  Program result = program;
  StableList<OpDesc>& ops = result.blocks[0].ops = {};
  auto probe = probes.begin();
  for (size_t index = 0; const OpDesc& op : program.blocks[0].ops) {
    if (op.type == "feed" || (op.type != "fetch" && probe != probes.end())) ops.push_back(op);
    for (; probe != probes.end() && probe->op == index; ++probe) {
      const int64_t column = probe - probes.begin();
      const std::string copy = text("@PROBE@{}", column);
      ops.push_back({"assign", {{"X", {probe->difference.variable}}}, {{"Out", {copy}}}});
      ops.push_back({"fetch", {{"X", {copy}}}, {{"Out", {"fetch"}}}, {{"col", AttrType::kInt, column}}});
    }
    ++index;
  }
  return result;
}

}  // namespace

Comparison compare_with_reference(const Program& program, const Weights& weights,
                                  const NamedLodTensors& feeds, double tolerance, LoadOptions options) {
  const auto run = [&](const Program& version, bool optimize) {
    options.optimize = optimize;
    return as_tensors(Model(version, weights, options).run_with_lod(feeds));
  };
  const auto departs = [&](const Difference& difference) { return difference.distance > tolerance; };

  Comparison comparison;
  const std::vector<Tensor> outputs = run(program, true);
  const std::vector<Tensor> expected_outputs = run(program, false);
  for (size_t i = 0; const std::string& name : fetch_names(program)) {
    comparison.outputs.push_back({"", name, distance(outputs[i], expected_outputs[i])});
    ++i;
  }

  std::vector<Probe> probes = find_probes(program);
  if (probes.empty()) return comparison;
  const std::vector<Tensor> expected = run(probed(program, probes), false);
  const std::vector<Tensor> unfused = run(probed(program, probes), true);
  for (size_t i = 0; i < probes.size(); ++i) {
    probes[i].difference.distance = distance(unfused[i], expected[i]);
    comparison.operators.push_back(probes[i].difference);
  }
  if (const auto first = std::ranges::find_if(comparison.operators, departs);
      first != comparison.operators.end()) {
    comparison.first_departure = *first;
  } else if (std::ranges::any_of(comparison.outputs, departs)) {
    // A probe alone leaves all before it fused. An error is passed on, so bisection finds where it begins.
    comparison.fused = true;
    for (size_t low = 0, high = probes.size(); low < high;) {
      const size_t middle = (low + high) / 2;
      Difference& difference = probes[middle].difference;
      difference.distance =
          distance(run(probed(program, std::span(probes).subspan(middle, 1)), true)[0], expected[middle]);
      if (departs(difference)) {
        comparison.first_departure = difference;
        high = middle;
      } else {
        low = middle + 1;
      }
    }
  }
  return comparison;
}

}  // namespace sampan
