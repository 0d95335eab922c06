"""One problem to time, independent of any library."""

from dataclasses import dataclass

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class Case:
    """The settings that workloads.txt explains. Windows have one entry for each spatial axis."""

    name: str
    op: str
    alg: str
    src: Sizes
    layout: str = "first"
    dtype: str = "f32"
    prop: str = "fwd"
    measure: str = "peers"
    out_channels: int = 0
    groups: int = 1
    kernel: Sizes = ()
    stride: Sizes = ()
    padding: Sizes = ()
    dilation: Sizes = ()
    to: Sizes = ()
    filter: str = "plain"
    post: str = "none"
    zero_point: int = 0

    @property
    def rank(self) -> int:
        """The number of spatial axes."""
        return len(self.src) - 2

    @property
    def dst(self) -> Sizes:
        windows = zip(self.src[2:], self.kernel, self.stride, self.padding, self.dilation, strict=False)
        sizes = self.to or tuple((size + 2 * p - (k - 1) * d - 1) // s + 1 for size, k, s, p, d in windows)
        return (self.src[0], self.out_channels or self.src[1], *sizes)

    @property
    def weights(self) -> Sizes:
        """In PyTorch's order."""
        return (self.out_channels, self.src[1] // self.groups, *self.kernel)

    @property
    def is_image_filter(self) -> bool:
        """Whether this convolution applies one kernel to each channel of a picture."""
        return self.groups == self.src[1] == self.out_channels <= 4

    @property
    def is_integer(self) -> bool:
        return self.dtype in ("u8", "u16", "s16")

    @property
    def is_sliding(self) -> bool:
        """Whether a dense window is centred on every pixel in turn."""
        return self.dst[2:] == self.src[2:] and {*self.stride, *self.dilation} == {1}

    def settings(self) -> str:
        """The settings of a workload line that gives this case."""
        default = Case(self.name, "", "", ())
        names = ("op", "alg", "layout", "dtype", "prop", "filter", "post", "measure")
        words = [
            f"{name}={getattr(self, name)}" for name in names if getattr(self, name) != getattr(default, name)
        ]
        words.append(f"src={spell(self.src)}")
        if self.op == "resize":
            return " ".join([*words, f"to={spell(self.to)}"])
        if self.op == "conv":
            words.append(f"oc={self.out_channels}" + (f" g={self.groups}" if self.groups > 1 else ""))
        if self.zero_point:
            words.append(f"zero={self.zero_point}")
        for key, sizes, usual in (
            ("k", self.kernel, 0),
            ("s", self.stride, 1),
            ("p", self.padding, 0),
            ("d", self.dilation, 1),
        ):
            if set(sizes) != {usual}:
                words.append(f"{key}={spell(sizes[:1] if len(set(sizes)) == 1 else sizes)}")
        return " ".join(words)


def spell(sizes: Sizes) -> str:
    return "x".join(map(str, sizes))
