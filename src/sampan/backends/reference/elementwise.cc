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
    return all_at_once([seed = random.seed](const Args& args) {
      std::mt19937_64 engine(seed != 0 ? seed : std::random_device()());
      std::uniform_real_distribution<float> uniform;
      std::generate_n(args.output().as<float>(), args.output().count(), [&] { return uniform(engine); });
    });
  });
}

}  // namespace sampan::reference
