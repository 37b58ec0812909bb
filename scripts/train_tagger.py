from tagscan.flow.job import running
from tagscan.train.settings import TrainParams

with running(snakemake, TrainParams) as job:
    from tagscan.train.trainings import train

    model = train(job.params, job.input["candidates"], job.checkpoints, *job.input["start"])
    model.save(job.output["model"])
