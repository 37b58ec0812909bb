from tagscan.export.settings import OnnxParams
from tagscan.flow.job import running

with running(snakemake, OnnxParams) as job:
    from tagscan.export.onnx import export_onnx

    export_onnx(job.input["models"][0], job.params.training, job.output["onnx"])
