evaluate = flow.step("evaluate_point")


rule evaluate_point:
    """Measure every tagger at one point, on resamples that all points share."""
    input:
        candidates=evaluate.reads(
            "results/{study}/points/{reconstructed_at}/candidates/{part}.root",
            Plan.unweighted_parts,
        ),
        history=evaluate.reads(
            "results/_samples/{sample}/history_{shard}.root", Plan.histories
        ),
        nominal=evaluate.reads(
            "results/{study}/points/nominal/candidates/{part}.root",
            Plan.reference_parts,
        ),
        nominal_history=evaluate.reads(
            "results/_samples/{sample}/history_{shard}.root", Plan.reference_histories
        ),
        scores=evaluate.reads(
            "results/{study}/points/{scored_at}/scores/{tagger}.root", Plan.scores
        ),
        out_of_date=evaluate.trigger,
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
