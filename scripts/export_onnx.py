from tagscan.export.settings import OnnxOrder
from tagscan.flow.job import running

with running(snakemake, OnnxOrder) as job:
    from tagscan.export.onnx import export_onnx

    export_onnx(job.input["models"][0], job.order.training, job.output["onnx"])
