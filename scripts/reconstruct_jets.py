from tagscan.flow.job import running
from tagscan.flow.kernels import kernel_cache
from tagscan.pipeline import ReconstructParams

with running(snakemake, ReconstructParams) as job, kernel_cache(job.params.pipeline.channel.kind):
    params = job.params.model_copy(update={"extras": job.extras})
    params.run(**job.input, path=job.output["candidates"])
