"""Times `matmul` beside cuBLAS, on a GPU, at shapes between and around those of `gpukit bench`."""

from tabulate import tabulate

from gpukit.bench import measure, size_label

SQUARES = (256, 768, 1000, 1280, 1536, 1792, 2560, 3000, 3584, 6144)
OTHERS = (
    (16, 4096, 4096),
    (128, 8192, 8192),
    (512, 4096, 4096),
    (8192, 64, 8192),
    (16384, 512, 512),
    (256, 256, 16384),
    (1024, 1024, 8192),
    (4096, 4096, 256),
)


def main() -> None:
    results = measure("matmul", [*SQUARES, *OTHERS])
    names = list(results.summarised)

    def cell(name: str, shape: tuple[int, ...]) -> str:
        return f"{results.get(name, shape).tflops:.1f} ({results.share_of_cublas(name, shape):.0%})"

    rows = [[size_label(shape), *(cell(name, shape) for name in names)] for shape in results.shapes]
    rows.append(["geometric mean", *(f"{results.mean_share(name):.0%}" for name in names)])
    print(tabulate(rows, ["TFLOP/s (of cuBLAS)", *names], "pipe", colalign=["left", "right", "right"]))
    print(f"\nMeasured on {results.provenance}.")


if __name__ == "__main__":
    main()
