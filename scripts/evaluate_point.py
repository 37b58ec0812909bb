from tagscan.evaluate.settings import EvaluateParams
from tagscan.flow.job import running

with running(snakemake, EvaluateParams) as job:
    from tagscan.evaluate.point import evaluate_point
    from tagscan.evaluate.records import write_metrics

    evaluation = evaluate_point(job.params, **job.input)
    evaluation.save(job.output["evaluation"])
    write_metrics([evaluation], job.output["metrics"])
