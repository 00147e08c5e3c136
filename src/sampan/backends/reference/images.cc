#include <cmath>
#include <limits>

#include "sampan/backends/reference/support.h"
#include "sampan/primitives/image.h"

namespace sampan::reference {
namespace {

int64_t at(const View& view, int64_t a, int64_t b, int64_t c, int64_t d) {
  return ((a * view.size(1) + b) * view.size(2) + c) * view.size(3) + d;
}

// The image's coordinate under tap `tap` of the window at `position`; -1 in the padding.
int64_t covered(const Conv& conv, const Args& args, const View& image, int axis, int64_t position,
                int64_t tap) {
  const int64_t coordinate =
      position * conv.window[axis].stride - args.sizes[axis] + tap * conv.window[axis].dilation;
  return coordinate >= 0 && coordinate < image.size(1 + axis) ? coordinate : -1;
}

// The position whose tap `tap` lies on the image's `coordinate`; -1 if there is none.
int64_t covering(const Conv& conv, const Args& args, const View& positions, int axis, int64_t coordinate,
                 int64_t tap) {
  const int64_t distance = coordinate + args.sizes[axis] - tap * conv.window[axis].dilation;
  const int64_t position = distance / conv.window[axis].stride;
  return distance >= 0 && distance % conv.window[axis].stride == 0 && position < positions.size(1 + axis)
             ? position
             : -1;
}

void conv_element(const Conv& conv, const Args& args, int64_t position) {
  const View& image = args.inputs[0];
  const View& filter = args.inputs[1];
  const Index index = index_of(position, args.output().shape);
  const int64_t first_channel = index[3] / (filter.size(0) / conv.groups) * filter.size(1);
  const int64_t taps = filter.size(2) * filter.size(3);
  double total = 0;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t y = covered(conv, args, image, 0, index[1], tap / filter.size(3));
    const int64_t x = covered(conv, args, image, 1, index[2], tap % filter.size(3));
    if (y < 0 || x < 0) continue;
    const int64_t pixel = at(image, index[0], y, x, first_channel);
    const int64_t weights = at(filter, index[3], 0, 0, tap);
    for (int64_t c = 0; c < filter.size(1); ++c)
      total += get(image, pixel + c) * get(filter, weights + c * taps);
  }
  put(args.output(), position, total);
}

void conv_transpose_element(const Conv& conv, const Args& args, int64_t position) {
  const View& input = args.inputs[0];
  const View& filter = args.inputs[1];
  const Index index = index_of(position, args.output().shape);
  const Range channels = share_of(filter.size(0), conv.groups, index[3] / filter.size(1));
  double total = 0;
  for (int64_t tap = 0; tap < filter.size(2) * filter.size(3); ++tap) {
    const int64_t y = covering(conv, args, input, 0, index[1], tap / filter.size(3));
    const int64_t x = covering(conv, args, input, 1, index[2], tap % filter.size(3));
    if (y < 0 || x < 0) continue;
    for (int64_t c = channels.begin; c < channels.end; ++c) {
      total += get(input, at(input, index[0], y, x, c)) *
               get(filter, at(filter, c, index[3] % filter.size(1), 0, tap));
    }
  }
  put(args.output(), position, total);
}

void conv_filter_element(const Conv& conv, const Args& args, int64_t position) {
  const View& image = args.inputs[0];
  const View& outputs = args.inputs[1];
  const View& filter = args.output();
  const Index index = index_of(position, filter.shape);
  const int64_t channel = index[0] / (filter.size(0) / conv.groups) * filter.size(1) + index[1];
  double total = 0;
  for (int64_t pixel = 0; pixel < outputs.rows * outputs.size(2); ++pixel) {
    const Index where = index_of(pixel, outputs.shape.first(3));
    const int64_t y = covered(conv, args, image, 0, where[1], index[2]);
    const int64_t x = covered(conv, args, image, 1, where[2], index[3]);
    if (y < 0 || x < 0) continue;
    total +=
        get(image, at(image, where[0], y, x, channel)) * get(outputs, pixel * outputs.size(3) + index[0]);
  }
  put(filter, position, total);
}

void pool_element(const Pool& pool, const Args& args, int64_t position) {
  const View& image = args.inputs[0];
  const Index index = index_of(position, args.output().shape);
  const auto cells = [&](int axis) {
    return pool.cells(axis, index[1 + axis], image.shape, args.output().shape, args.sizes);
  };
  const Pool::Cells rows = cells(0);
  const Pool::Cells columns = cells(1);
  double total = 0;
  double largest = image.dtype == DType::kFloat32 ? std::numeric_limits<float>::lowest()
                                                  : std::numeric_limits<double>::lowest();
  for (int64_t y = rows.inputs.begin; y < rows.inputs.end; ++y) {
    for (int64_t x = columns.inputs.begin; x < columns.inputs.end; ++x) {
      const double value = get(image, at(image, index[0], y, x, index[3]));
      total += value;
      if (value > largest || std::isnan(value)) largest = value;
    }
  }
  put(args.output(), position,
      pool.average ? total / static_cast<double>(rows.count * columns.count) : largest);
}

void resize_element(const Resize& resize, const Args& args, int64_t position) {
  const View& image = args.inputs[0];
  const Index index = index_of(position, args.output().shape);
  const Resize::Sample row = resize.sample(0, index[1], image.shape, args.output().shape);
  const Resize::Sample column = resize.sample(1, index[2], image.shape, args.output().shape);
  const auto blend = [](const Resize::Sample& sample, auto value_at) -> double {
    if (sample.low == sample.high) return value_at(sample.low);
    return value_at(sample.low) * (1.0 - sample.weight) + value_at(sample.high) * sample.weight;
  };
  put(args.output(), position, blend(row, [&](int64_t y) {
        return blend(column, [&](int64_t x) { return get(image, at(image, index[0], y, x, index[3])); });
      }));
}

}  // namespace

void add_images(KernelRegistry& registry) {
  registry.add<Conv>(kLibrary, [](const Conv& conv, Value) {
    return for_each_element(std::bind_front(conv_element, conv), paddings_of(conv.window));
  });
  registry.add<ConvTranspose>(kLibrary, [](const ConvTranspose& gradient, Value) {
    return for_each_element(std::bind_front(conv_transpose_element, gradient.conv),
                            paddings_of(gradient.conv.window));
  });
  registry.add<ConvFilter>(kLibrary, [](const ConvFilter& gradient, Value) {
    return for_each_element(std::bind_front(conv_filter_element, gradient.conv),
                            paddings_of(gradient.conv.window));
  });
  registry.add<Pool>(kLibrary, [](const Pool& pool, Value) {
    return for_each_element(std::bind_front(pool_element, pool), paddings_of(pool.window));
  });
  registry.add<Resize>(kLibrary, [](const Resize& resize, Value) {
    return for_each_element(std::bind_front(resize_element, resize));
  });
}

}  // namespace sampan::reference
