#include <cmath>
#include <cstring>
#include <limits>

#include "sampan/backends/reference/support.h"
#include "sampan/primitives/patches.h"
#include "sampan/primitives/sampling.h"

namespace sampan::reference {
namespace {

int64_t at(const View& view, int64_t a, int64_t b, int64_t c, int64_t d) {
  return ((a * view.size(1) + b) * view.size(2) + c) * view.size(3) + d;
}

// The image's coordinate under tap `tap` of the window at `position`; -1 in the padding.
int64_t covered(const Window& window, const Args& args, const View& image, int axis, int64_t position,
                int64_t tap) {
  const int64_t coordinate = position * window[axis].stride - args.sizes[axis] + tap * window[axis].dilation;
  return coordinate >= 0 && coordinate < image.size(1 + axis) ? coordinate : -1;
}

// The position whose tap `tap` lies on the image's `coordinate`; -1 if there is none.
int64_t covering(const Window& window, const Args& args, const View& positions, int axis, int64_t coordinate,
                 int64_t tap) {
  const int64_t distance = coordinate + args.sizes[axis] - tap * window[axis].dilation;
  const int64_t position = distance / window[axis].stride;
  return distance >= 0 && distance % window[axis].stride == 0 && position < positions.size(1 + axis)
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
    const int64_t y = covered(conv.window, args, image, 0, index[1], tap / filter.size(3));
    const int64_t x = covered(conv.window, args, image, 1, index[2], tap % filter.size(3));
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
    const int64_t y = covering(conv.window, args, input, 0, index[1], tap / filter.size(3));
    const int64_t x = covering(conv.window, args, input, 1, index[2], tap % filter.size(3));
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
    const int64_t y = covered(conv.window, args, image, 0, where[1], index[2]);
    const int64_t x = covered(conv.window, args, image, 1, where[2], index[3]);
    if (y < 0 || x < 0) continue;
    total +=
        get(image, at(image, where[0], y, x, channel)) * get(outputs, pixel * outputs.size(3) + index[0]);
  }
  put(filter, position, total);
}

void unfold_element(const Window& window, const Args& args, int64_t position) {
  const View& image = args.inputs[0];
  const Index index = index_of(position, args.output().shape);
  const int64_t tap = index[3] / image.size(3);
  const int64_t y = covered(window, args, image, 0, index[1], tap / window[1].size);
  const int64_t x = covered(window, args, image, 1, index[2], tap % window[1].size);
  put(args.output(), position,
      y < 0 || x < 0 ? 0 : get(image, at(image, index[0], y, x, index[3] % image.size(3))));
}

void fold_element(const Window& window, const Args& args, int64_t position) {
  const View& patches = args.inputs[0];
  const Index index = index_of(position, args.output().shape);
  double total = 0;
  for (int64_t tap = 0; tap < taps_of(window); ++tap) {
    const int64_t y = covering(window, args, patches, 0, index[1], tap / window[1].size);
    const int64_t x = covering(window, args, patches, 1, index[2], tap % window[1].size);
    if (y >= 0 && x >= 0)
      total += get(patches, at(patches, index[0], y, x, tap * args.output().size(3) + index[3]));
  }
  put(args.output(), position, total);
}

// What one channel of one window comes to.
struct Pooled {
  double average = 0;
  double largest;
  int64_t first_largest = -1;
};

Pooled pooled(const Pool& pool, const Args& args, int64_t position) {
  const View& image = args.inputs[0];
  const Index index = index_of(position, args.output().shape);
  const auto cells = [&](int axis) {
    return pool.cells(axis, index[1 + axis], image.shape, args.output().shape, args.sizes);
  };
  const Pool::Cells rows = cells(0);
  const Pool::Cells columns = cells(1);
  Pooled result{.largest = image.dtype == DType::kFloat32 ? std::numeric_limits<float>::lowest()
                                                          : std::numeric_limits<double>::lowest()};
  bool has_nan = false;
  for (int64_t y = rows.inputs.begin; y < rows.inputs.end; ++y) {
    for (int64_t x = columns.inputs.begin; x < columns.inputs.end; ++x) {
      const double value = get(image, at(image, index[0], y, x, index[3]));
      result.average += value;
      has_nan = has_nan || std::isnan(value);
      if (value > result.largest) result = {result.average, value, y * image.size(2) + x};
    }
  }
  result.average /= static_cast<double>(rows.count * columns.count);
  if (has_nan) result.largest = NAN;
  return result;
}

void pool_element(const Pool& pool, const Args& args, int64_t position) {
  const Pooled result = pooled(pool, args, position);
  put(args.output(), position, pool.average ? result.average : result.largest);
}

void pool_index_element(const Pool& pool, const Args& args, int64_t position) {
  put(args.output(), position, pooled(pool, args, position).first_largest);
}

void resize_element(const Resize& resize, const Args& args, int64_t position) {
  const View& image = args.inputs[0];
  const View& output = args.output();
  const Index index = index_of(position, output.shape);
  const auto side = [&](int axis) {
    return Resize::Side{image.size(1 + axis), output.size(1 + axis), args.sizes[axis]};
  };
  const auto place = [&](int64_t y, int64_t x) { return at(image, index[0], y, x, index[3]); };
  if (resize.method == Resize::Method::kNearest) {
    const int64_t bytes = size_of(image.dtype);
    const int64_t source = place(resize.sample(side(0), index[1]).low, resize.sample(side(1), index[2]).low);
    std::memcpy(output.data + position * bytes, image.data + source * bytes, bytes);
    return;
  }
  const auto blend = [&](int axis, auto value_at) -> double {
    if (resize.method == Resize::Method::kCubic) {
      double total = 0;
      for (const Resize::Tap& tap : resize.cubic_taps(side(axis), index[1 + axis]))
        total += value_at(tap.input) * tap.weight;
      return total;
    }
    const Resize::Sample sample = resize.sample(side(axis), index[1 + axis]);
    if (sample.low == sample.high) return value_at(sample.low);
    return value_at(sample.low) * (1.0 - sample.weight) + value_at(sample.high) * sample.weight;
  };
  put(output, position,
      blend(0, [&](int64_t y) { return blend(1, [&](int64_t x) { return get(image, place(y, x)); }); }));
}

void sample_element(const Sample& sample, const Args& args, int64_t position) {
  const View& image = args.inputs[0];
  const View& output = args.output();
  const std::span<const int64_t> sides = image.shape.subspan(1, image.rank() - 2);
  const int64_t channels = image.size(-1);
  const int64_t taps = output.size(3) / channels;
  const int64_t pixel = position / output.size(3);
  const int64_t channel = position % channels;
  const int64_t group = channel / (channels / sample.groups);
  const int64_t point = (pixel * sample.groups + group) * taps + position / channels % taps;
  const int64_t first = pixel / (output.size(1) * output.size(2)) * element_count(sides);

  std::array<double, 3> coordinates{};
  for (int64_t axis = 0; axis < std::ssize(sides); ++axis)
    coordinates.at(axis) = get(args.inputs[1], point * std::ssize(sides) + axis);
  double total = 0;
  sample.for_each_corner(coordinates.data(), sides, [&](int64_t corner, double weight) {
    total += get(image, (first + corner) * channels + channel) * weight;
  });
  put(output, position, args.inputs.size() > 2 ? total * get(args.inputs[2], point) : total);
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
  registry.add<PoolIndex>(kLibrary, [](const PoolIndex& index, Value) {
    return for_each_element(std::bind_front(pool_index_element, index.pool), paddings_of(index.pool.window));
  });
  registry.add<Unfold>(kLibrary, [](const Unfold& unfold, Value) {
    return for_each_element(std::bind_front(unfold_element, unfold.window), paddings_of(unfold.window));
  });
  registry.add<Fold>(kLibrary, [](const Fold& fold, Value) {
    return for_each_element(std::bind_front(fold_element, fold.window), paddings_of(fold.window));
  });
  registry.add<Resize>(kLibrary, [](const Resize& resize, Value) {
    return for_each_element(std::bind_front(resize_element, resize), {resize.scale[0], resize.scale[1]});
  });
  registry.add<Sample>(kLibrary, [](const Sample& sample, Value) {
    return for_each_element(std::bind_front(sample_element, sample));
  });
}

}  // namespace sampan::reference
