from tagscan.flow.job import running
from tagscan.flow.kernels import kernel_cache
from tagscan.pipeline import ReconstructParams

with running(snakemake, ReconstructParams) as job, kernel_cache("physics"):
    job.params.run(**job.input, path=job.output["candidates"])
