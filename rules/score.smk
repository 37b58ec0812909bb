score = flow.step("score_tagger")


rule score_tagger:
    """Score one point's test sample with the tagger trained there and with the frozen one."""
    input:
        candidates=score.reads(
            "results/{study}/points/{reconstructed_at}/candidates/{part}.root",
            Plan.test_parts,
        ),
        models=score.reads(
            "results/{study}/points/{trained_at}/models/{model}.npz", Plan.retrained
        ),
        frozen=score.reads(
            "results/{study}/points/nominal/models/{model}.npz", Plan.frozen
        ),
        out_of_date=score.trigger,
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
