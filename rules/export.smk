jets = flow.step("export_jets")
onnx = flow.step("export_onnx")


rule export_jets:
    """Write one sample's jets, tracks and scores as ROOT or HDF5."""
    input:
        shards=jets.reads("results/_samples/{sample}/{shard}.root", Plan.shards),
        history=jets.reads(
            "results/_samples/{sample}/history_{shard}.root", Plan.histories
        ),
        pool=jets.reads("results/_samples/{sample}/pileup_{pool}.root", Plan.pool),
        models=jets.reads(
            "results/{study}/points/nominal/models/{tagger}.npz", Plan.taggers
        ),
        out_of_date=jets.trigger,
    output:
        jets="results/{study}/exports/{point}/{role}.{suffix}",
    log:
        "results/{study}/logs/{point}/export_{role}_{suffix}.log",
    wildcard_constraints:
        role="A|C|validation|test",
        suffix="root|h5",
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=jets.mem_mb,
        runtime=jets.runtime,
    params:
        task=jets.task,
    script:
        "../scripts/export_jets.py"


rule export_onnx:
    """Write one nominal model as ONNX."""
    input:
        models=onnx.reads("results/{study}/points/nominal/models/{tagger}.npz"),
        out_of_date=onnx.trigger,
    output:
        onnx="results/{study}/exports/{tagger}.{training}.onnx",
    log:
        "results/{study}/logs/export_{tagger}_{training}.log",
    wildcard_constraints:
        training="[^/.]+",
    localrule: True
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=onnx.mem_mb,
        runtime=onnx.runtime,
    params:
        task=onnx.task,
    script:
        "../scripts/export_onnx.py"
