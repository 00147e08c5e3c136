// `paddle.inference.Predictor`: a model that is fed and read through handles.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sampan/api/config.h"
#include "sampan/api/model.h"

#pragma GCC visibility push(default)
namespace sampan {

// The release of Paddle whose inference interface we offer. Clients choose their calls by it.
constexpr std::string_view kPaddleVersion = "3.2.2";

// In the form of Paddle's `get_version`, whose lines clients parse.
std::string version_text();

// Copies are the same predictor; `clone` makes another. Threads may share one, as exchange.h describes.
class Predictor {
  struct State;
  struct Port;

 public:
  // An input or output. It stays valid through every run, and keeps its predictor alive.
  class Handle {
   public:
    const std::string& name() const;
    // Both are those of the current value, or as declared while there is none.
    Ints shape() const;
    DType dtype() const;

    // Gives the current value another shape. If the number of elements differs, the value is dropped.
    void reshape(const Ints& shape) const;
    void copy_from(const Tensor& tensor) const;
    // Runs read `tensor` itself, and so see later changes to it.
    void share(Tensor tensor) const;
    Tensor copy_out() const;

    // An input keeps its LoD until another is set, whatever is copied in. A run checks it against the rows.
    void set_lod(Lod lod) const;
    Lod lod() const;

   private:
    friend Predictor;
    Handle(std::shared_ptr<State> state, Port& port) : state_(std::move(state)), port_(&port) {}

    std::optional<Tensor> peek() const;
    void require_input(std::string_view action) const;

    std::shared_ptr<State> state_;
    Port* port_;
  };

  explicit Predictor(const Config& config) : Predictor(config.load()) {}
  explicit Predictor(const Model& model);

  const Model& model() const;
  // Shares the compiled model, and starts with no inputs or results.
  Predictor clone() const { return Predictor(model()); }

  Handle input(std::string_view name) const;
  Handle output(std::string_view name) const;

  // From the input handles to the output handles.
  void run() const;
  // Takes the inputs in feed order, and leaves the handles as they are.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const;
  std::vector<LodTensor> run_with_lod(const std::vector<LodTensor>& inputs) const;

  // Gives back the memory that recent runs did not need. Nearly free when there is none.
  void shrink_memory() const;

 private:
  Handle find(bool is_input, std::string_view name) const;

  std::shared_ptr<State> state_;
};

}  // namespace sampan
#pragma GCC visibility pop
