from tagscan.export.settings import JetsParams
from tagscan.flow.job import running
from tagscan.flow.kernels import kernel_cache

with running(snakemake, JetsParams) as job, kernel_cache("physics"):
    from tagscan.export.jets import export_jets

    export_jets(job.params, job.output["jets"], **job.input)
