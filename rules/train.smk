train = flow.step("train_tagger")


rule train_tagger:
    """Train one tagger, or one replica of it, at one point in all its trainings."""
    input:
        candidates=train.reads(
            "results/{study}/points/{reconstructed_at}/candidates/{part}.root",
            Plan.training_parts,
        ),
        start=train.reads(
            "results/{study}/points/{started_at}/models/{start}.npz", Plan.start
        ),
        out_of_date=train.trigger,
    output:
        model="results/{study}/points/{point}/models/{model}.npz",
    log:
        "results/{study}/logs/{point}/train_{model}.log",
    wildcard_constraints:
        model=r"[^/.]+(\.replica[1-9]\d*)?(\.start)?",
    priority: train.priority
    conda:
        flow.environment
    threads: train.threads
    resources:
        mem_mb=train.mem_mb,
        runtime=train.runtime,
        gpu=train.gpu,
    params:
        task=train.task,
    script:
        "../scripts/train_tagger.py"
