// The contract between the runtime and the code that computes one step.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <utility>

#include "sampan/base/integers.h"
#include "sampan/ir/value.h"

namespace sampan {

// A tensor as a kernel sees it. Its first two axes together count its rows, which for an image run
// through the whole batch; a matrix has its own rows, and anything smaller is one row.
struct View {
  std::byte* data = nullptr;
  std::span<const int64_t> shape;
  DType dtype = DType::kFloat32;
  int64_t rows = 0;
  int64_t row_size = 0;  // In elements.
  // Where positive, only this many recent rows exist, and row r lies at r % ring. A kernel meets a ring
  // only if it streams.
  int64_t ring = 0;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size(int axis) const { return shape[axis < 0 ? axis + rank() : axis]; }
  int64_t count() const { return rows * row_size; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
  template <class T = float>
  T* row(int64_t index) const {
    return as<T>() + (ring > 0 ? index % ring : index) * row_size;
  }
};

// Shapes have been checked. Outputs overlap neither the inputs nor each other, and are not all empty.
struct Args {
  std::span<const View> inputs;
  std::span<const View> outputs;
  std::span<const int64_t> sizes;  // The values of Kernel::sizes().

  std::byte* scratch = nullptr;  // Work::scratch bytes, aligned, for this call alone.
  const void* setup = nullptr;   // Work::setup

  const View& output() const { return outputs[0]; }
  template <class Setup>
  const Setup& setup_as() const {
    return *static_cast<const Setup*>(setup);
  }
};

// A grid of rows by columns, any tile of which can be computed by itself. The kernel chooses what they
// stand for; for a convolution they are image rows and output channels.
struct Work {
  int64_t rows = 1;
  int64_t columns = 1;
  double cycles = 0;         // A rough time for all of it on one core.
  int64_t row_grain = 1;     // Tiles run best on multiples of this,
  int64_t column_grain = 1;  // and begin only on multiples of this.
  int64_t scratch = 0;
  int64_t weight_bytes = 0;           // What a tile of all the columns reads, however few its rows.
  std::shared_ptr<const void> setup;  // Whatever the kernel derives from the shapes, for its tiles.
};

struct Tile {
  Range rows;
  Range columns;
};

// Immutable, and shared by all runs. One kernel serves all shapes.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  // For profiles. Empty means the primitive's name.
  virtual std::string name() const { return {}; }
  // The sizes that it needs beyond its operands' shapes.
  virtual Shape sizes() const { return {}; }
  // Sees shapes and sizes, but no data.
  virtual Work work(const Args& args) const = 0;
  virtual void run(const Args& args, const Tile& tile) const = 0;

  // A kernel that streams can run band by band between its neighbours, with rings for buffers. Its
  // Work::rows are its output's rows, and it reaches those, and those of each input that it streams,
  // through View::row alone.
  virtual bool streams_output() const { return false; }
  virtual bool streams_input(int /*input*/) const { return false; }
  // The rows of a streamed input that the output `rows` need. Neither end may fall as `rows` advances.
  virtual Range input_rows(const Args& /*args*/, int /*input*/, Range rows) const { return rows; }
};

// Calls `action` on consecutive parts of `rows`, within each of which no ring wraps: for a kernel whose
// streamed inputs have its output's rows, and that treats many rows as one array.
template <class Action>
void for_each_unbroken(const Args& args, Range rows, Action action) {
  while (!rows.empty()) {
    int64_t end = rows.end;
    for (const std::span<const View> views : {args.inputs, args.outputs}) {
      for (const View& view : views) {
        if (view.ring > 0) end = std::min(end, round_up(rows.begin + 1, view.ring));
      }
    }
    action(Range{std::exchange(rows.begin, end), end});
  }
}

struct PlanOptions;

// Makes the kernel for a node, or null if this one does not cover the node's dtype or attributes.
using KernelFactory = std::function<std::unique_ptr<Kernel>(Value node, const PlanOptions& options)>;

class KernelRegistry {
 public:
  // Factories for one primitive are tried in the order of these calls.
  template <class P, class Make>
  void add(std::string_view library, Make make) {
    entries_[P::kName].push_back(
        {library, [make](Value node, const PlanOptions& options) -> std::unique_ptr<Kernel> {
           if constexpr (std::is_invocable_v<Make, const P&, Value>) {
             return make(*node.as<P>(), node);
           } else {
             return make(*node.as<P>(), node, options);
           }
         }});
  }

  struct Choice {
    std::unique_ptr<Kernel> kernel;
    std::string_view library;
  };
  // Throws if no library has a kernel.
  Choice choose(Value node, const PlanOptions& options) const;

 private:
  struct Entry {
    std::string_view library;
    KernelFactory make;
  };
  std::unordered_map<std::string_view, std::vector<Entry>> entries_;
};

struct PlanOptions {
  const KernelRegistry& kernels;  // Needed only while the plan is made.
  int threads = 1;
  int partitions = 1;  // How many parts a step is cut into at most.
};

}  // namespace sampan
