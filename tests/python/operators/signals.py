from operators.rows import H, N, Varying, W, api, feed, generator, op, paddle, refused, weight
from programs import Typed

T = Varying(24, 31)


def z(*shape, dtype="complex64"):
    return feed(*shape, dtype=dtype)


def fft(name, function, x, **options):
    return api(name, lambda x: getattr(paddle.fft, function)(x, **options), x)


def signal(name, function, *operands, **options):
    return api(name, lambda *values: getattr(paddle.signal, function)(*values, **options), *operands)


def drawn(index):
    random = generator("signals", index)
    shape = random.randint(2, 8, 3).tolist()
    axes = random.permutation(3)[: random.randint(1, 4)].tolist()
    options = {"axes": axes, "norm": str(random.choice(["backward", "forward", "ortho"]))}
    length, hop = (int(size) for size in random.randint(1, 7, 2))
    axis = -int(random.randint(2))
    samples = feed(*[length + 5, 2][:: 1 if axis == 0 else -1])
    return [
        fft(f"drawn_{index}_c2c", ["fftn", "ifftn"][index % 2], z(*shape), **options),
        fft(f"drawn_{index}_r2c", ["rfftn", "ihfftn", "fftn"][index % 3], feed(*shape), **options),
        fft(f"drawn_{index}_c2r", ["irfftn", "hfftn"][index % 2], z(*shape), **options),
        signal(f"drawn_{index}_frame", "frame", samples, frame_length=length, hop_length=hop, axis=axis),
        signal(
            f"drawn_{index}_overlap_add",
            "overlap_add",
            feed(*shape),
            hop_length=min(hop, shape[1]),
            axis=axis,
        ),
        op(
            f"drawn_{index}_stft",
            "stft",
            X=feed(2, length + 9),
            Window=weight(length + 1),
            n_fft=length + 1,
            hop_length=hop,
            normalized=index % 2 == 0,
            onesided=True,
        ),
    ]


ROWS = [
    # Powers of two, small factors, and primes on both sides of the largest that is taken directly.
    *[fft(f"length_{n}", "fft", z(n), norm="ortho") for n in (1, 2, 64, 60, 31, 37, 74, 400)],
    fft("inverse", "ifft", z(N, W)),
    fft("first_axis", "fft", z(H, 3), axis=0),
    fft("complex128", "ifft", z(N, 41, dtype="complex128")),
    fft("two_axes", "fft2", z(N, H, W)),
    fft("half_spectrum", "rfft", feed(N, W)),
    fft("real_whole", "fft", feed(N, W), norm="forward"),
    fft("half_spectrum_float64", "rfft2", feed(H, W, dtype="float64")),
    fft("half_spectrum_inverse", "ihfft", feed(N, W)),
    fft("to_real", "irfft", z(N, 5)),
    fft("to_real_odd", "irfft", z(N, 5), n=9),
    fft("to_real_forward", "hfft", z(N, 4), norm="ortho"),
    op(
        "to_real_any_length",
        "fft_c2r",
        X=z(N, W),
        axes=Typed("longs", [1]),
        normalization="backward",
        forward=False,
    ),
    signal("frame", "frame", feed(N, T), frame_length=8, hop_length=3),
    signal("frame_first", "frame", feed(T, 2, dtype="int32"), frame_length=4, hop_length=5, axis=0),
    signal("frame_vector", "frame", feed(12), frame_length=4, hop_length=2),
    signal("frame_vector_first", "frame", feed(12), frame_length=4, hop_length=2, axis=0),
    signal("overlap_add", "overlap_add", feed(N, 4, W), hop_length=2),
    signal("overlap_add_first", "overlap_add", feed(H, 4), hop_length=3, axis=0),
    op("overlap_add_complex", "overlap_add", X=z(N, 4, 3), hop_length=2),
    signal("spectrogram", "stft", feed(N, 24), n_fft=8, hop_length=4, center=False),
    signal("spectrogram_whole", "stft", feed(N, 24), n_fft=6, center=False, onesided=False, normalized=True),
    op(
        "stft", "stft", X=feed(N, T), Window=weight(8), n_fft=8, hop_length=3, normalized=False, onesided=True
    ),
    *[row for index in range(3) for row in drawn(index)],
]

FORWARD = {"normalization": "backward", "forward": True}

REFUSALS = [
    refused("real_input", "fft_c2c", "float32", X=feed(N, 4), axes=[1], **FORWARD),
    refused("axis_twice", "fft_c2c", "twice", X=z(N, 4), axes=[1, -1], **FORWARD),
    refused("no_points", "fft_r2c", "size 0", X=feed(N, 0), axes=[1], onesided=True, **FORWARD),
    refused("too_long", "fft_c2r", ["3", "5"], X=z(N, 3), axes=[1], last_dim_size=8, **FORWARD),
    refused("normalization", "fft_c2c", "both", X=z(4), axes=[0], normalization="both", forward=True),
    refused("short_signal", "frame", ["4", "8"], X=feed(N, 4), frame_length=8, hop_length=1),
    refused("no_hop", "overlap_add", "hop_length", X=feed(N, 4), hop_length=0),
    refused("middle_axis", "frame", "axis", X=feed(N, 4, 4), frame_length=2, hop_length=1, axis=1),
]
