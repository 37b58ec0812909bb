evaluate = flow.stage("evaluate_point")


rule evaluate_point:
    """Measure every tagger at one point, on resamples that all points share."""
    input:
        candidates=evaluate.needs(
            "candidates", "results/{study}/points/{point}/candidates/{part}.root"
        ),
        nominal=evaluate.needs(
            "nominal", "results/{study}/points/{point}/candidates/{part}.root"
        ),
        scores=evaluate.needs(
            "scores", "results/{study}/points/{point}/scores/{tagger}.root"
        ),
        out_of_date=evaluate.out_of_date,
    output:
        metrics="results/{study}/points/{point}/metrics.csv",
        evaluation="results/{study}/points/{point}/evaluation.npz",
    log:
        "results/{study}/logs/{point}/evaluate.log",
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=evaluate.mem_mb,
        runtime=evaluate.runtime,
    params:
        task=evaluate.task,
    script:
        "../scripts/evaluate_point.py"
