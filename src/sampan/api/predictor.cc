#include "sampan/api/predictor.h"

#include <algorithm>
#include <deque>
#include <map>

#include "sampan/api/exchange.h"
#include "sampan/api/feeds.h"
#include "sampan/base/error.h"
#include "sampan/base/memory.h"

namespace sampan {

std::string version_text() { return text("version: {}\ncommit: sampan\nbranch: sampan\n", kPaddleVersion); }

struct Predictor::Port {
  Port(const TensorSpec& spec, bool is_input, size_t index) : spec(spec), is_input(is_input), index(index) {}

  TensorSpec spec;
  bool is_input;
  size_t index;       // Among the inputs, or among the outputs.
  Recycler recycler;  // So that a steady loop takes no page faults.

  Tensor copy(const Tensor& tensor) const {
    Tensor result(tensor.dtype(), tensor.shape(), recycler.allocate(tensor.bytes()));
    std::copy_n(tensor.data(), tensor.bytes(), result.data());
    return result;
  }
};

struct Predictor::State {
  using Key = std::pair<bool, std::string_view>;  // Whether it is an input, and its name.

  explicit State(const Model& model) : exchange(model) {
    for (size_t i = 0; i < model.inputs().size(); ++i) ports.emplace_back(model.inputs()[i], true, i);
    for (size_t i = 0; i < model.outputs().size(); ++i) ports.emplace_back(model.outputs()[i], false, i);
    for (Port& port : ports) by_name.emplace(Key(port.is_input, port.spec.name), &port);
  }

  Exchange exchange;
  std::deque<Port> ports;
  std::map<Key, Port*> by_name;
};

Predictor::Predictor(const Model& model) : state_(std::make_shared<State>(model)) {}

const Model& Predictor::model() const { return state_->exchange.model(); }

Predictor::Handle Predictor::input(std::string_view name) const { return find(true, name); }
Predictor::Handle Predictor::output(std::string_view name) const { return find(false, name); }

Predictor::Handle Predictor::find(bool is_input, std::string_view name) const {
  if (const auto found = state_->by_name.find({is_input, name}); found != state_->by_name.end())
    return {state_, *found->second};
  fail(ErrorKind::kNotFound, "the model has no {0} '{1}'; its {0}s are {2}", is_input ? "input" : "output",
       name, quoted_names(is_input ? model().inputs() : model().outputs()));
}

void Predictor::run() const { state_->exchange.run(); }

std::vector<Tensor> Predictor::run(const std::vector<Tensor>& inputs) const {
  std::vector<LodTensor> values(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) values[i].tensor = inputs[i];
  return as_tensors(run_with_lod(values));
}

std::vector<LodTensor> Predictor::run_with_lod(const std::vector<LodTensor>& inputs) const {
  const std::vector<TensorSpec>& specs = model().inputs();
  if (inputs.size() != specs.size()) {
    invalid("run needs one array for each of {}, but was given {}", quoted_names(specs), inputs.size());
  }
  NamedLodTensors feeds;
  for (size_t i = 0; i < specs.size(); ++i) feeds.emplace_back(specs[i].name, inputs[i]);
  return model().run_with_lod(feeds);
}

void Predictor::shrink_memory() const {
  model().shrink_memory();
  for (const Port& port : state_->ports) port.recycler.shrink();
}

const std::string& Predictor::Handle::name() const { return port_->spec.name; }

Ints Predictor::Handle::shape() const {
  const std::optional<Tensor> value = peek();
  return value ? value->shape() : port_->spec.shape;
}

DType Predictor::Handle::dtype() const {
  const std::optional<Tensor> value = peek();
  return value ? value->dtype() : port_->spec.dtype;
}

void Predictor::Handle::reshape(const Ints& shape) const {
  require_input("reshape");
  const std::optional<Tensor> value = peek();
  const bool fits = value && value->count() == element_count(shape);
  share(fits ? value->reshaped(shape) : Tensor(port_->spec.dtype, shape, nullptr));
}

void Predictor::Handle::copy_from(const Tensor& tensor) const { share(port_->copy(tensor)); }

void Predictor::Handle::share(Tensor tensor) const {
  require_input("write to");
  state_->exchange.put_input(port_->index, std::move(tensor));
}

Tensor Predictor::Handle::copy_out() const {
  const std::optional<Tensor> value = port_->is_input ? peek() : state_->exchange.take_output(port_->index);
  if (!value || !value->defined()) {
    fail(
        ErrorKind::kPreconditionNotMet, "'{}' has no data: {}", name(),
        port_->is_input ? "nothing has been copied in" : "the predictor has not run, or its last run failed");
  }
  return port_->copy(*value);
}

void Predictor::Handle::set_lod(Lod lod) const {
  require_input("give a LoD to");
  check_feed_lod(port_->spec, lod, std::nullopt);
  state_->exchange.put_lod(port_->index, std::move(lod));
}

Lod Predictor::Handle::lod() const {
  return port_->is_input ? state_->exchange.input_lod(port_->index)
                         : state_->exchange.output_lod(port_->index);
}

std::optional<Tensor> Predictor::Handle::peek() const {
  return port_->is_input ? state_->exchange.peek_input(port_->index)
                         : state_->exchange.peek_output(port_->index);
}

void Predictor::Handle::require_input(std::string_view action) const {
  if (!port_->is_input) invalid("cannot {} '{}', which is an output", action, name());
}

}  // namespace sampan
