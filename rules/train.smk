train = flow.stage("train_tagger")


rule train_tagger:
    """Train one tagger, or one replica of it, at one point in all its trainings."""
    input:
        candidates=train.needs(
            "candidates", "results/{study}/points/{point}/candidates/{part}.root"
        ),
        out_of_date=train.out_of_date,
    output:
        model="results/{study}/points/{point}/models/{model}.npz",
    log:
        "results/{study}/logs/{point}/train_{model}.log",
    wildcard_constraints:
        model=r"[^/.]+(\.replica[1-9]\d*)?",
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
