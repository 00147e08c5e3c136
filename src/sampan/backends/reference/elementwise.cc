#include "sampan/primitives/elementwise.h"

#include <random>

#include "sampan/backends/reference/support.h"
#include "sampan/primitives/random.h"

namespace sampan::reference {
namespace {

template <class Number>
std::unique_ptr<Kernel> mapping(Number (*function)(Number, Number, Number)) {
  return for_each_element([function](const Args& args, int64_t position) {
    const Index index = index_of(position, args.output().shape);
    std::array<Number, 3> x{};
    for (size_t i = 0; i < args.inputs.size(); ++i)
      x[i] = get<Number>(args.inputs[i], position_of(index, args.inputs[i].shape));
    put(args.output(), position, function(x[0], x[1], x[2]));
  });
}

template <class Real>
void draw(const Random& random, const Args& args) {
  std::mt19937_64 engine(random.seed != 0 ? random.seed : std::random_device()());
  const auto fill = [&](auto distribution) {
    std::generate_n(args.output().as<Real>(), args.output().count(), [&] { return distribution(engine); });
  };
  if (random.distribution == Random::Distribution::kNormal) return fill(std::normal_distribution<Real>());
  fill(std::uniform_real_distribution<Real>());
}

}  // namespace

void add_elementwise(KernelRegistry& registry) {
  registry.add<Map>(kLibrary, [](const Map& map, Value node) {
    const ScalarFunction& definition = definition_of(map.function);
    return is_floating(node.operands().back().dtype()) ? mapping(definition.real)
                                                       : mapping(definition.integer);
  });

  registry.add<Cast>(kLibrary, [](const Cast&, Value node) {
    return computed_as(node.operand(0).dtype(), []<class Number>(Number) {
      return for_each_element([](const Args& args, int64_t position) {
        put(args.output(), position, get<Number>(args.inputs[0], position));
      });
    });
  });

  registry.add<Sizes>(kLibrary, [](const Sizes& sizes, Value) {
    return for_each_element(
        [](const Args& args, int64_t position) { put(args.output(), position, args.sizes[position]); },
        sizes.values);
  });

  registry.add<Random>(kLibrary, [](const Random& random, Value) {
    return all_at_once(std::bind_front(random.dtype == DType::kFloat32 ? draw<float> : draw<double>, random));
  });
}

}  // namespace sampan::reference
