// What the passes leave of small graphs. test_kernels.py checks that the results stay the same.
#include <gmock/gmock.h>

#include "sampan/backends/cpu/cpu.h"
#include "sampan/backends/reference/reference.h"
#include "sampan/passes/rules.h"
#include "sampan/primitives/image.h"
#include "sampan/primitives/reduction.h"
#include "sampan/runtime/execution.h"

namespace sampan {
namespace {

using testing::ElementsAre;

class Passes : public testing::Test {
 protected:
  // NCHW, of any batch, height and width.
  Value image(int64_t channels) {
    return graph.add_input(
        {DType::kFloat32, {graph.add_symbol(-1), channels, graph.add_symbol(-1), graph.add_symbol(-1)}});
  }

  Value weights(const Ints& shape, double value = 0.5) {
    return graph.add(Constant{Tensor::of(DType::kFloat32, shape, std::vector(element_count(shape), value))});
  }

  // As conv2d lowers, with the padding that keeps the size.
  Value conv(Value x, int64_t channels, int64_t side) {
    const Window window{WindowAxis{side, 1, 1, side / 2, x.size(2)},
                        WindowAxis{side, 1, 1, side / 2, x.size(3)}};
    return move_axis(
        emit(Conv{window}, {move_axis(x, 1, -1), weights({channels, x.size(1).offset(), side, side})}), -1,
        1);
  }

  // The nodes that compute something, after all passes. The graph is verified after each.
  std::vector<std::string> optimized(Value output) {
    graph.add_output(output);
    KernelRegistry kernels;
    add_cpu_kernels(kernels);
    add_reference_kernels(kernels);
    for (const Pass& pass :
         optimization_passes([&](const Graph& constants) { return evaluate(constants, kernels); })) {
      pass.run(graph);
      EXPECT_NO_THROW(verify(graph)) << pass.name << "\n" << to_string(graph);
    }
    std::vector<std::string> nodes;
    for (const Value value : graph.sorted()) {
      if (value.operands().empty() || value.as<Reshape>() != nullptr) continue;
      nodes.push_back(text("{} {}", value.primitive()->name(), value.primitive()->describe()));
    }
    return nodes;
  }

  Graph graph;
};

TEST_F(Passes, NormsActivationsAndResidualsBecomeEpilogues) {
  const Value deviation = sqrt(weights({8, 1, 1}) + 1e-5);
  const Value stem = (conv(image(3), 8, 3) - weights({8, 1, 1})) / deviation;
  const Value swished = stem * clamp(stem + 3, 0, 6) / 6 * 1.5 + 0.25;
  const Value block = clamp(conv(conv(swished, 16, 1), 8, 3) + swished, 0, 6);
  EXPECT_THAT(optimized(block), ElementsAre("layer 3x3 3 to 8 +gate", "layer 8 to 16",
                                            "layer 3x3 16 to 8 +residual +clamp", "transpose 0,3,1,2"));
}

TEST_F(Passes, TransposesCancelThroughConcatsReductionsAndReshapes) {
  const Value x = conv(image(3), 8, 3);
  const Value joined = concat({x, conv(x, 4, 1)}, 1);
  const Value gated = joined * sigmoid(reduce(Reduction::kMean, joined, {2, 3}));
  const Value tokens = transpose(reshape(gated, {x.size(0), 12, x.size(2) * x.size(3)}), {0, 2, 1});
  EXPECT_THAT(optimized(tokens), ElementsAre("layer 3x3 3 to 8", "layer 8 to 4", "concat 3", "reduce mean",
                                             "reduce mean", "formula sigmoid", "formula multiply"));
}

TEST_F(Passes, EqualNodesAreComputedOnceAndDeadOnesNever) {
  const Value x = image(2);
  log(x);
  EXPECT_THAT(optimized(exp(x * 2) + exp(x * 2)), ElementsAre("formula multiply exp add"));
}

TEST_F(Passes, ALongChainNeedsNoRecursion) {
  Value x = image(1);
  for (int i = 0; i < 100000; ++i) x = x * 1;
  EXPECT_THAT(optimized(tanh(x)), ElementsAre("formula tanh"));
}

TEST_F(Passes, ARuleThatNeverSettlesIsNamed) {
  graph.add_output(exp(image(1)));
  const rules::Rule restless{"restless", rules::call(Function::kExp, {rules::kX}),
                             [](const rules::Match& m) { return exp(m[rules::kX]); }};
  EXPECT_THAT([&] { rules::apply(graph, {restless}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("'restless'")));
}

}  // namespace
}  // namespace sampan
