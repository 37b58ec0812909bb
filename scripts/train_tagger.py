from tagscan.flow.job import running
from tagscan.flow.kernels import kernel_cache
from tagscan.train.settings import TrainParams

with running(snakemake, TrainParams) as job, kernel_cache("taggers"):
    from tagscan.train.trainings import train

    train(job.params, job.input["candidates"], job.checkpoints).save(job.output["model"])
