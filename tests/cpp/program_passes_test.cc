// What only C++ reaches. The built-in passes and the driver's refusals are tested through Python.
#include <gtest/gtest.h>

#include "sampan/api/transform.h"
#include "sampan/base/error.h"
#include "sampan/graph/algorithms.h"
#include "sampan/passes/program/operators.h"
#include "sampan/passes/program/prune.h"
#include "sampan/program/edit.h"

namespace sampan::core {
namespace {

// `layers` times x * sigmoid(x), from "v0" to "out".
Program swishes(int layers) {
  Program program = empty_program();
  BlockDesc& block = program.blocks[0];
  const auto declared = [&](const std::string& name) { return declare_var(block, name).name; };
  std::string x = declared("v0");
  for (int i = 1; i <= layers; ++i) {
    const std::string gate = declared(text("gate{}", i));
    const std::string y = declared(i == layers ? "out" : text("v{}", i));
    block.ops.push_back({"sigmoid", {{"X", {x}}}, {{"Out", {gate}}}});
    block.ops.push_back({"elementwise_mul", {{"X", {gate}}, {"Y", {x}}}, {{"Out", {y}}}});
    x = y;
  }
  return prune(program, std::vector<std::string>{"v0"}, std::vector<std::string>{"out"});
}

PassDefinition swish_fusion() {
  const Pattern swish = op("elementwise_mul").in("X", var("x")).in("Y", op("sigmoid").in("X", var("x")));
  const auto fuse = [](Rewrite& match) -> Outcome { return match.emit("swish", {{"X", {&match["x"]}}}); };
  return rewrite_pass("swish_fuse_pass", "Fuses swish", {{"swish", swish.commutes(), fuse}});
}

TEST(ProgramPasses, ARuleRewritesAChainOf100000Operators) {
  constexpr int kLayers = 50'000;
  PassRegistry passes;
  passes.add(swish_fusion());
  Program program = swishes(kLayers);
  PassAttributes attributes;
  const auto reports = run_passes(passes, passes.names(), attributes, program);

  EXPECT_EQ(reports.at(0).changes.at("swish"), kLayers);
  EXPECT_EQ(program.blocks[0].ops.size(), kLayers + 2);
  EXPECT_EQ(program.blocks[0].vars.size(), kLayers + 3);
  EXPECT_EQ(program.blocks[0].ops[kLayers].output("Out")[0], "out");
}

TEST(ProgramPasses, TheCleaningPassesTakeManyReadersOfOneVariable) {
  constexpr int kBranches = 50'000;
  Program program = swishes(1);
  BlockDesc& block = program.blocks[0];
  for (int i = 0; i < kBranches; ++i) {
    const std::string copy = declare_var(block, text("copy{}", i)).name;
    const std::string result = declare_var(block, text("result{}", i)).name;
    block.ops.push_back({"assign", {{"X", {"v0"}}}, {{"Out", {copy}}}});
    block.ops.push_back({"relu", {{"X", {copy}}}, {{"Out", {result}}}});
  }
  const std::vector<std::string> names = {"identity_op_clean_pass", "common_subexpression_elimination_pass",
                                          "dead_code_elimination_pass"};
  PassAttributes attributes;
  const auto reports = run_passes(pass_registry(), names, attributes, program);

  EXPECT_EQ(reports.at(0).changes.at("copy"), kBranches);
  EXPECT_EQ(program.blocks[0].ops.size(), 4);
}

TEST(ProgramPasses, ARuleThatThrowsUndoesItsEarlierRewrites) {
  int calls = 0;
  const auto skip = [&](Rewrite& match) -> Outcome {
    if (++calls == 3) invalid("on purpose");
    return &match["x"];
  };
  PassRegistry passes;
  passes.add(rewrite_pass("skip", "", {{"skip", op("sigmoid").in("X", var("x")), skip}}));
  const Program program = swishes(3);
  const auto graph = std::make_shared<Graph>(program);

  EXPECT_THROW(passes.get("skip").apply(graph), Error);
  verify(*graph);
  EXPECT_EQ(serialize_program_desc(to_program(*graph)), serialize_program_desc(program));
}

TEST(ProgramPasses, WeightsComeThroughTheGraphAndAreCommittedOnlyOnSuccess) {
  PassRegistry passes;
  const auto put = [](PassContext& context) {
    context.weights.put("w", Tensor(DType::kFloat32, {2}));
    if (context.attribute<bool>("throws")) throw std::out_of_range("on purpose");
  };
  passes.add({.name = "put",
              .run = put,
              .needs_weights = true,
              .attributes = {{"throws", PassAttributeType::kBool, false}}});
  const auto scope = std::make_shared<Scope>();
  const auto graph = std::make_shared<Graph>(swishes(1));
  graph->set(std::string(kParamScope), std::any(weights_in(scope)));

  Pass failing = passes.get("put");
  failing.set("throws", true);
  try {
    failing.apply(graph);
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "pass 'put': on purpose");
  }
  EXPECT_EQ(scope->find_tensor("w"), nullptr);
  passes.get("put").apply(graph);
  EXPECT_NE(scope->find_tensor("w"), nullptr);
}

}  // namespace
}  // namespace sampan::core
