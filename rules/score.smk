score = flow.stage("score_tagger")


rule score_tagger:
    """Score one point's test sample with the tagger trained there and with the frozen one."""
    input:
        candidates=score.needs(
            "candidates", "results/{study}/points/{point}/candidates/{part}.root"
        ),
        models=score.needs(
            "models", "results/{study}/points/{point}/models/{model}.npz"
        ),
        frozen=score.needs(
            "frozen", "results/{study}/points/{point}/models/{model}.npz"
        ),
        out_of_date=score.out_of_date,
    output:
        scores="results/{study}/points/{point}/scores/{tagger}.root",
    log:
        "results/{study}/logs/{point}/score_{tagger}.log",
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=score.mem_mb,
        runtime=score.runtime,
    params:
        task=score.task,
    script:
        "../scripts/score_tagger.py"
