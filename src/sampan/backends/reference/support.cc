#include "sampan/backends/reference/support.h"

#include "sampan/backends/reference/reference.h"

namespace sampan::reference {
namespace {

class PlainKernel final : public Kernel {
 public:
  using Count = int64_t (*)(const View& output);

  PlainKernel(Count count, Body body, Shape sizes)
      : count_(count), body_(std::move(body)), sizes_(std::move(sizes)) {}

  Shape sizes() const override { return sizes_; }

  Work work(const Args& args) const override {
    constexpr double kCyclesPerElement = 50;
    int64_t elements = args.output().count();
    for (const View& input : args.inputs) elements += input.count();
    return {.rows = count_(args.output()), .cycles = kCyclesPerElement * static_cast<double>(elements)};
  }

  void run(const Args& args, const Tile& tile) const override {
    for (int64_t position = tile.rows.begin; position < tile.rows.end; ++position) body_(args, position);
  }

 private:
  Count count_;
  Body body_;
  Shape sizes_;
};

}  // namespace

std::unique_ptr<Kernel> for_each_element(Body body, Shape sizes) {
  return std::make_unique<PlainKernel>([](const View& output) { return output.count(); }, std::move(body),
                                       std::move(sizes));
}

std::unique_ptr<Kernel> for_each_row(Body body) {
  return std::make_unique<PlainKernel>([](const View& output) { return output.count() / output.size(-1); },
                                       std::move(body), Shape());
}

std::unique_ptr<Kernel> all_at_once(std::function<void(const Args&)> body, Shape sizes) {
  return std::make_unique<PlainKernel>([](const View&) { return int64_t{1}; },
                                       [body = std::move(body)](const Args& args, int64_t) { body(args); },
                                       std::move(sizes));
}

Index index_of(int64_t position, std::span<const int64_t> shape) {
  Index index{};
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    index.at(axis) = position % shape[axis];
  return index;
}

int64_t position_of(const Index& index, std::span<const int64_t> shape) {
  int64_t position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    position = position * shape[axis] + (shape[axis] == 1 ? 0 : index[axis]);
  return position;
}

}  // namespace sampan::reference
