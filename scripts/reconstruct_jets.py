from tagscan.flow.job import running
from tagscan.flow.kernels import load_kernels
from tagscan.reconstruct.settings import ReconstructOrder

with running(snakemake, ReconstructOrder) as job:
    load_kernels()
    from tagscan.reconstruct.pipeline import reconstruct_shards

    reconstruct_shards(job.order, job.input["shards"], job.input["pool"], job.output["candidates"])
