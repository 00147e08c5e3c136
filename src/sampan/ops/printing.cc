// `print`, which shows a tensor on standard output and passes it on.
#include <atomic>
#include <cstdio>

#include "sampan/base/error.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/call.h"

namespace sampan {
namespace {

// The first `most` elements, or all if that is negative.
std::string elements_of(const Tensor& tensor, int64_t most) {
  if (is_complex(tensor.dtype())) return "...";
  std::vector<std::string> elements;
  for (int64_t i = 0; i < (most < 0 ? tensor.count() : std::min(most, tensor.count())); ++i) {
    elements.push_back(is_floating(tensor.dtype())
                           ? text("{:g}", load_element<double>(tensor.dtype(), tensor.data(), i))
                           : text("{}", load_element<int64_t>(tensor.dtype(), tensor.data(), i)));
  }
  return join(elements, " ");
}

void lower_print(Lowering& op) {
  const Value x = op.in("In");
  op.out("Out", x);
  if (op.choice("print_phase", {"BACKWARD", "FORWARD", "BOTH"}) == 0) return;

  const std::string title = op.flag("print_tensor_name") ? text("Variable: {}\n", op.variable("In")) : "";
  const std::string message =
      op.string("message").empty() ? "" : text("  - message: {}\n", op.string("message"));
  const auto print = [heading = title + message, shows_shape = op.flag("print_tensor_shape"),
                      shows_dtype = op.flag("print_tensor_type"), most = op.integer("summarize"),
                      first_calls = op.integer("first_n"),
                      calls = std::make_shared<std::atomic<int64_t>>(0)](const CallArgs& args) {
    const Tensor& tensor = args.inputs[0];
    if (first_calls <= 0 || ++*calls <= first_calls) {
      std::string lines = heading;
      if (shows_shape) lines += text("  - shape: [{}]\n", join(tensor.shape()));
      if (shows_dtype) lines += text("  - dtype: {}\n", name_of(tensor.dtype()));
      std::fputs(text("{}  - data: [{}]\n", lines, elements_of(tensor, most)).c_str(), stdout);
      std::fflush(stdout);
    }
    return std::vector{Tensor(DType::kBool, {0})};
  };
  // Finding a size keeps the call in the graph.
  const Dim nothing = op.graph().add_symbol();
  call({"print", {{DType::kBool, {nothing}}}, {nothing}, print}, {x});
}

}  // namespace

void define_printing(OpRegistry& ops) {
  ops.define("print")
      .in("In")
      .out("Out", Arity::kOptional)
      .attr("first_n", -1)
      .attr("message", "")
      .attr("summarize", 20)
      .attr("print_tensor_name", true)
      .attr("print_tensor_type", true)
      .attr("print_tensor_shape", true)
      .attr("print_tensor_layout", true)
      .attr("print_tensor_lod", true)
      .attr("print_phase", "BOTH")
      .attr("is_forward", true)
      .keeps_halves()
      .impure()
      .pir("print")
      .lower(lower_print);
}

}  // namespace sampan
