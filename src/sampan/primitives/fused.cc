#include "sampan/primitives/fused.h"

#include "sampan/base/error.h"

namespace sampan {

// The nodes that a layer replaces have left their guards behind.
Type Layer::type(Graph& /*graph*/, Operands operands) const {
  SAMPAN_ASSERT(operands.size() == (epilogue.residual == Epilogue::Residual::kNone ? 1 : 2));
  Shape shape = operands[0].shape();
  if (window) shape = {shape[0], (*window)[0].positions * block[0], (*window)[1].positions * block[1], 0};
  shape.back() = channels();
  return {DType::kFloat32, shape};
}

std::string Layer::describe() const {
  std::string words =
      text("{}{} to {}", window ? to_string(*window) + " " : "", filter.inputs * groups, channels());
  if (epilogue.residual != Epilogue::Residual::kNone) words += " +residual";
  constexpr std::array kActivations{"",        " +clamp", " +gate",        " +leaky",
                                    " +swish", " +gelu",  " +gelu by tanh"};
  return words + kActivations.at(static_cast<size_t>(epilogue.activation.kind));
}

std::string Formula::describe() const {
  return join(instructions, " ",
              [](const Instruction& instruction) { return definition_of(instruction.function).name; });
}

}  // namespace sampan
