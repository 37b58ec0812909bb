from pathlib import Path

from tagscan.flow.job import logged, use_kernels

with logged(snakemake):
    use_kernels(Path(snakemake.output[0]).parent)
    from tagscan.reconstruct.pipeline import compile_kernels

    compile_kernels()
    Path(snakemake.output[0]).touch()
