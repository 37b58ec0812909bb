reconstruct = flow.step("reconstruct_jets")
reweight = flow.step("reweight_jets")


rule reconstruct_jets:
    """Pass a block of shards through one point's detector and reconstruction."""
    input:
        shards=reconstruct.reads("results/_samples/{sample}/{shard}.root", Plan.shards),
        pool=reconstruct.reads(
            "results/_samples/{sample}/pileup_{pool}.root", Plan.pool
        ),
        out_of_date=reconstruct.trigger,
    output:
        candidates="results/{study}/points/{point}/candidates/{part}.root",
    log:
        "results/{study}/logs/{point}/reconstruct_{part}.log",
    wildcard_constraints:
        part=r"(A|C|validation|test)_(\w+_)?\d+(\.\w+)*",
    priority: reconstruct.priority
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=reconstruct.mem_mb,
        runtime=reconstruct.runtime,
    params:
        task=reconstruct.task,
    script:
        "../scripts/reconstruct_jets.py"


rule reweight_jets:
    """Give a block of candidates the weights of one point's modelling, to train on."""
    input:
        candidates=reweight.reads(
            "results/{study}/points/{reconstructed_at}/candidates/{part}.root",
            Plan.unweighted_parts,
        ),
        history=reweight.reads(
            "results/_samples/{sample}/history_{shard}.root", Plan.histories
        ),
        out_of_date=reweight.trigger,
    output:
        candidates="results/{study}/points/{point}/candidates/{part}-weighted.root",
    log:
        "results/{study}/logs/{point}/reweight_{part}.log",
    wildcard_constraints:
        part=r"[\w.]+",
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=reweight.mem_mb,
        runtime=reweight.runtime,
    params:
        task=reweight.task,
    script:
        "../scripts/reweight_jets.py"
