from pathlib import Path

from tagscan.flow.job import running, use_kernels
from tagscan.reconstruct.settings import ReconstructOrder

with running(snakemake, ReconstructOrder) as job:
    use_kernels(Path(snakemake.input.kernels).parent)
    from tagscan.reconstruct.pipeline import reconstruct_shards

    reconstruct_shards(job.order, job.input["shards"], job.input["pool"], job.output["candidates"])
